// These define the instructions that work on a row as a whole: sorts, scans, compaction and
// reductions with an index. They are quick enough to need no vectorised twin.
#pragma once

#include "sim/values/bound_instr.h"

// Writes one row of the destination.
typedef void RowMeaning(const BoundInstr *bound, int64_t plane, int64_t row);

RowMeaning sort_runs_of_row, merge_runs_of_row, compact_row, find_extreme_in_row, scan_row;
