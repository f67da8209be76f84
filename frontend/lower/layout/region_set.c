// The regions are the leaves of a binary tree, in row-major order of their origins, so that
// neighbours share subtrees. Each inner node keeps the hull of the members below it.
#include "frontend/lower/layout/region_set.h"

#include "base/arith.h"

// Node 1 is the root, node i has children 2i and 2i + 1, and the leaves start at `count`.
struct RegionSet {
    const Region *regions;
    uint32_t count;
    uint32_t *place_of;     // Region i is leaf count + place_of[i].
    const Region **hull_of; // Each node points to its hull, or is NULL if no member lies below it.
    Region *inner_hulls;
};

static int compare_origins(const void *a, const void *b)
{
    const Region *x = *(const Region *const *)a, *y = *(const Region *const *)b;
    for (int32_t axis = 0; axis < x->extent.rank; axis++)
        if (x->origin[axis] != y->origin[axis])
            return compare_i64(x->origin[axis], y->origin[axis]);
    return compare_i64(x - y, 0);
}

RegionSet *region_set_new(const Region *regions, uint32_t count)
{
    RegionSet *set = MEM_NEW(RegionSet, 1);
    *set = (RegionSet){
        .regions = regions,
        .count = count,
        .place_of = MEM_NEW(uint32_t, count),
        .hull_of = MEM_NEW(const Region *, 2 * (size_t)count + 2),
        .inner_hulls = MEM_NEW(Region, count),
    };
    const Region **sorted = MEM_NEW(const Region *, count);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = &regions[i];
    qsort((void *)sorted, count, sizeof(const Region *), compare_origins);
    for (uint32_t place = 0; place < count; place++)
        set->place_of[sorted[place] - regions] = place;
    free((void *)sorted);
    return set;
}

void region_set_free(RegionSet *set)
{
    if (!set)
        return;
    free(set->place_of);
    free((void *)set->hull_of);
    free(set->inner_hulls);
    free(set);
}

static void update_hull(RegionSet *set, size_t node)
{
    const Region *left = set->hull_of[2 * node], *right = set->hull_of[2 * node + 1];
    if (left && right) {
        set->inner_hulls[node] = region_hull(left, right);
        set->hull_of[node] = &set->inner_hulls[node];
    } else {
        set->hull_of[node] = left ? left : right;
    }
}

void region_set_add(RegionSet *set, uint32_t index)
{
    const size_t leaf = (size_t)set->count + set->place_of[index];
    set->hull_of[leaf] = &set->regions[index];
    for (size_t node = leaf / 2; node > 0; node /= 2)
        update_hull(set, node);
}

static int64_t take_below(RegionSet *set, size_t node, const Region *region, IndexVec *taken)
{
    if (!set->hull_of[node])
        return 0;
    if (!regions_overlap(set->hull_of[node], region))
        return 1;
    if (node >= set->count) {
        VEC_PUSH(taken, (uint32_t)(set->hull_of[node] - set->regions));
        set->hull_of[node] = NULL;
        return 1;
    }
    int64_t compared = 1;
    for (size_t child = 2 * node; child <= 2 * node + 1; child++)
        compared += take_below(set, child, region, taken);
    update_hull(set, node);
    return compared;
}

int64_t region_set_take_overlapping(RegionSet *set, const Region *region, IndexVec *taken)
{
    return take_below(set, 1, region, taken);
}
