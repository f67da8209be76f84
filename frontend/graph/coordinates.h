// Row-major indices and the coordinates that they stand for.
#pragma once

#include "base/tensor/tensor.h"

static inline int64_t row_major_index(const Shape *shape, const int64_t *coordinates)
{
    int64_t index = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        index = index * shape->extent[axis] + coordinates[axis];
    return index;
}

// The shape must not be empty.
static inline void row_major_coordinates(const Shape *shape, int64_t index, int64_t *coordinates)
{
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        coordinates[axis] = index % shape->extent[axis];
        index /= shape->extent[axis];
    }
}

// Tells whether no extent of `inner` exceeds that of `outer`, of the same rank.
static inline bool shape_within(const Shape *inner, const Shape *outer)
{
    for (int32_t axis = 0; axis < inner->rank; axis++)
        if (inner->extent[axis] > outer->extent[axis])
            return false;
    return true;
}

// With leading axes of length 1 added to make `rank`.
static inline Shape shape_with_rank(const Shape *shape, int32_t rank)
{
    Shape padded = {.rank = rank};
    const int32_t added = rank - shape->rank;
    for (int32_t axis = 0; axis < rank; axis++)
        padded.extent[axis] = axis < added ? 1 : shape->extent[axis - added];
    return padded;
}
