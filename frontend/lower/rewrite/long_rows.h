// Decides how a row op's rows are cut into parts.
#pragma once

#include "frontend/lower/rewrite/derive.h"
#include "frontend/lower/target.h"

// The parts of a row start on whole blocks, and on whole runs of a sort.
enum { PART_GRAIN = SORT_RUN_RECORDS };

// A shorter part saves less than the trip through GM that joins the parts costs.
enum { SHORTEST_WORTHWHILE_PART = 2048 };

// Returns how many elements of a row one task can hold, if each takes so many bytes of UB in all.
int64_t row_capacity(const Target *target, int64_t bytes_per_element);

// Returns the length of the parts into which the original cuts the last axis of `rows`, or that
// axis's own length if it stays whole. Parts are at most `capacity` long. Under `auto`, few rows
// are cut shorter, to reach more cores, but not far below `shortest`.
int64_t part_length(const Target *target, const Rewriter *rw, const Shape *rows, int64_t shortest,
                    int64_t capacity);

// Returns the length of the parts into which the original, a reduction of x with or without an
// index, cuts that axis. It is the whole axis unless the tile is `auto` and the results are too few
// to occupy the cores.
int64_t reduction_part_length(const Target *target, const Rewriter *rw, NodeId x, int32_t axis);
