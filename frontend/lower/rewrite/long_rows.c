#include "frontend/lower/rewrite/long_rows.h"

// A reduction does little for each element, and cutting it also ends a fused chain. So it takes
// this many parts, of this many elements each, to repay the trip through GM.
enum { FEWEST_REDUCED_PARTS = 4, SMALLEST_REDUCED_PART = 16384 };

// Finding where the extremes of columns are takes about this many times as long as finding them.
enum { ARG_REDUCE_PASSES = 4 };

int64_t row_capacity(const Target *target, int64_t bytes_per_element)
{
    return max_i64(round_down(target->chip->buffer_bytes[SPACE_UB] / bytes_per_element, PART_GRAIN),
                   2 * (int64_t)PART_GRAIN);
}

// Returns the number of cores that each of so many rows could have to itself, which is at least 1.
static int64_t cores_per_row(const Target *target, const Rewriter *rw, int64_t rows)
{
    const int64_t cores =
        cores_within_reach(target, instance_of(&rw->flow, &rw->original), CORE_VECTOR);
    return max_i64(cores / rows, 1);
}

int64_t part_length(const Target *target, const Rewriter *rw, const Shape *rows, int64_t shortest,
                    int64_t capacity)
{
    const int64_t length = shape_cols(rows);
    if (length <= capacity && rw->original.tuning->vec_tile.rank)
        return length;
    const int64_t worthwhile = length / max_i64(shortest, SHORTEST_WORTHWHILE_PART);
    const int64_t cores = cores_per_row(target, rw, shape_elements(rows) / length);
    const int64_t parts = max_i64(ceil_div(length, capacity), min_i64(cores, worthwhile));
    return parts == 1 ? length : round_up(ceil_div(length, parts), PART_GRAIN);
}

int64_t reduction_part_length(const Target *target, const Rewriter *rw, NodeId x, int32_t axis)
{
    const Shape extent = extent_of(rw, x);
    const int64_t length = extent.extent[axis], elements = shape_elements(&extent);
    const int64_t smallest =
        SMALLEST_REDUCED_PART / (rw->original.kind == NODE_ARG_REDUCE ? ARG_REDUCE_PASSES : 1);
    if (rw->original.tuning->vec_tile.rank || elements < smallest)
        return length;
    int64_t inner = 1;
    for (int32_t later = axis + 1; later < extent.rank; later++)
        inner *= extent.extent[later];
    // Cores can share out the later axes too, but none should load less than a line of a row.
    const int64_t strips =
        elements / (length * inner) *
        ceil_div(inner * dtype_bytes(dtype_of(rw, x)), target->chip->l2.line_bytes);
    const int64_t parts = min_i64(cores_per_row(target, rw, strips), elements / strips / smallest);
    return parts < FEWEST_REDUCED_PARTS ? length : round_up(ceil_div(length, parts), PART_GRAIN);
}
