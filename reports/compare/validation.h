// Simulated times against measured ones. `rows` is a validation as store_read_sweep gives it.
#pragma once

#include "traces/cell.h"

#include <stdio.h>

// Adds a row for each `set` in order of appearance, then one named "all": `set`, `rows` (those with
// an error), the absolute `mean_error`, `median_error` and `worst_error`, the mean `signed_error`,
// and `worst_row`.
void validation_by_set(const Table *rows, Table *sets);

// A group of n rows has some n^2 / 2 pairs, so all are counted and only so many are listed.
enum { MAX_LISTED_PAIRS = 10000 };

// A pair is right if it is simulated in the measured order, and clear if its times are far apart.
typedef struct {
    size_t all, right, clear, clear_right;
} PairCounts;

// Adds a row for each two of a `group`: `group`, `faster` and `slower` as measured, `measured_gap`
// and `simulated_gap` (the slower's time over the faster's, less 1), and `order`: right, wrong or
// tied.
PairCounts validation_pairs(const Table *rows, Table *pairs);

void validation_print(FILE *out, const Table *rows, bool colour);
