#include "frontend/lower/layout/region.h"

#include "base/arith.h"
#include <string.h>

bool region_next_tile(const Region *bounds, const Shape *size, Region *tile)
{
    const int32_t rank = bounds->extent.rank;
    if (tile->extent.rank == 0) {
        *tile = *bounds;
    } else {
        int32_t axis = rank - 1;
        for (; axis >= 0; axis--) {
            tile->origin[axis] += size->extent[axis];
            if (tile->origin[axis] < bounds->origin[axis] + bounds->extent.extent[axis])
                break;
            tile->origin[axis] = bounds->origin[axis];
        }
        if (axis < 0)
            return false;
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        const int64_t end = bounds->origin[axis] + bounds->extent.extent[axis];
        tile->extent.extent[axis] = min_i64(size->extent[axis], end - tile->origin[axis]);
    }
    return true;
}

Region region_round_out(const Region *region, const Shape *size, const Shape *shape)
{
    Region whole = *region;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t end = region->origin[axis] + region->extent.extent[axis];
        whole.origin[axis] = round_down(region->origin[axis], size->extent[axis]);
        whole.extent.extent[axis] =
            min_i64(round_up(end, size->extent[axis]), shape->extent[axis]) - whole.origin[axis];
    }
    return whole;
}

Region region_hull(const Region *a, const Region *b)
{
    Region hull = *a;
    for (int32_t axis = 0; axis < hull.extent.rank; axis++) {
        const int64_t end = max_i64(a->origin[axis] + a->extent.extent[axis],
                                    b->origin[axis] + b->extent.extent[axis]);
        hull.origin[axis] = min_i64(a->origin[axis], b->origin[axis]);
        hull.extent.extent[axis] = end - hull.origin[axis];
    }
    return hull;
}

bool regions_overlap(const Region *a, const Region *b)
{
    for (int32_t axis = 0; axis < a->extent.rank; axis++)
        if (a->origin[axis] >= b->origin[axis] + b->extent.extent[axis] ||
            b->origin[axis] >= a->origin[axis] + a->extent.extent[axis])
            return false;
    return true;
}

bool regions_equal(const Region *a, const Region *b)
{
    return shape_equal(&a->extent, &b->extent) &&
           memcmp(a->origin, b->origin, (size_t)a->extent.rank * sizeof *a->origin) == 0;
}

uint32_t *region_entry(Map *map, uint32_t owner, const Region *region)
{
    int64_t key[1 + 2 * MAX_RANK] = {owner};
    const int32_t rank = region->extent.rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        key[1 + 2 * axis] = region->origin[axis];
        key[2 + 2 * axis] = region->extent.extent[axis];
    }
    return map_entry(map, key, (size_t)(1 + 2 * rank) * sizeof *key);
}
