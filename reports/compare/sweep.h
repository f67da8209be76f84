// Reports on a stored sweep, tune or validation. A sweep's take the same memory whatever its size.
#pragma once

#include "traces/sweeps.h"

#include <stdio.h>

// Writes a CSV row per configuration, in input order. The path "-" is standard output.
bool sweep_write_csv(Store *store, int64_t sweep_id, Shard shard, const char *path, Diag *diag);

// Prints the fastest configurations and those that failed, with only the settings that vary; or,
// for a validation, the errors.
bool sweep_print(FILE *out, Store *store, int64_t sweep_id, Shard shard, bool colour, Diag *diag);
