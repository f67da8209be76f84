// Stored runs side by side. The first is the baseline that the others are measured against.
#pragma once

#include "reports/compare/comparison.h"

#include <stdio.h>

// Writes the columns `section` and `name`, then `run_ID` for each run, and `delta_ID` and
// `change_ID` (as a fraction) for each but the first. Within a section, the largest differences
// come first.
bool compare_write_csv(Store *store, RunList runs, const char *path, Diag *diag);

// Prints the same for a person, led by what explains each run's difference in time.
bool compare_print(FILE *out, Store *store, RunList runs, bool colour, Diag *diag);

// Prints only what differs between a run and its repetition, which may be nothing.
bool compare_print_differences(FILE *out, Store *store, RunList runs, bool colour, Diag *diag);
