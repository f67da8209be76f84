// Simulated times against measured ones. `rows` is a validation as store_read_sweep gives it.
#pragma once

#include "traces/cell.h"

#include <stdio.h>

// Adds a row for each `set` in order of appearance, then one named "all": `set`, `rows` (those with
// an error), the absolute `mean_error`, `median_error` and `worst_error`, the mean `signed_error`,
// and `worst_row`.
void validation_by_set(const Table *rows, Table *sets);

// Adds a row for each two of a `group`: `group`, `faster` and `slower` as measured, `measured_gap`
// and `simulated_gap` (the slower's time over the faster's, less 1), and `order`: right, wrong or
// tied.
void validation_pairs(const Table *rows, Table *pairs);

void validation_print(FILE *out, const Table *rows, bool colour);
