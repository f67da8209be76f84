// Searches for tiles step through extents with these.
#pragma once

#include "base/arith.h"
#include "base/vec.h"

typedef VEC(int64_t) Sizes;

// Returns the smallest multiple of `grain` that cuts the axis into no more tiles than `size` does.
static inline int64_t balanced_size(int64_t length, int64_t size, int64_t grain)
{
    return round_up(ceil_div(length, ceil_div(length, size)), grain);
}

// Steps through 1, 2, 3, 4, 6, 8, 12, ...
static inline int64_t next_step(int64_t step)
{
    return step & (step - 1) ? step / 3 * 4 : step + max_i64(step / 2, 1);
}
