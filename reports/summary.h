// The page that `run` prints: the time, what bounds it, and where it went.
#pragma once

#include "traces/store.h"

#include <stdio.h>

bool summary_print(FILE *out, Store *store, int64_t run_id, bool colour, Diag *diag);
