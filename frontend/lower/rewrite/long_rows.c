#include "frontend/lower/rewrite/long_rows.h"

int64_t row_capacity(const Target *target, int64_t bytes_per_element)
{
    return max_i64(round_down(target->chip->buffer_bytes[SPACE_UB] / bytes_per_element, PART_GRAIN),
                   2 * (int64_t)PART_GRAIN);
}

// Returns the number of cores that each of these rows could have to itself, which is at least 1.
static int64_t cores_per_row(const Target *target, const Rewriter *rw, const Shape *rows)
{
    const int64_t cores =
        cores_within_reach(target, instance_of(&rw->flow, &rw->original), CORE_VECTOR);
    return max_i64(cores / (shape_elements(rows) / shape_cols(rows)), 1);
}

int64_t part_length(const Target *target, const Rewriter *rw, const Shape *rows, int64_t shortest,
                    int64_t capacity)
{
    const int64_t length = shape_cols(rows);
    if (length <= capacity && rw->original.tuning->vec_tile.rank)
        return length;
    const int64_t worthwhile = length / max_i64(shortest, SHORTEST_WORTHWHILE_PART);
    const int64_t parts =
        max_i64(ceil_div(length, capacity), min_i64(cores_per_row(target, rw, rows), worthwhile));
    return parts == 1 ? length : round_up(ceil_div(length, parts), PART_GRAIN);
}
