#include "frontend/lower/layout/region_set.h"
#include "tests/isa/dice.h"

#include <criterion/criterion.h>

enum { SIDE = 8 };

// Sets a bit for each cell of an 8 by 8 grid that the region covers.
static uint64_t cells_of(const Region *region)
{
    uint64_t cells = 0;
    for (int64_t row = 0; row < region->extent.extent[0]; row++)
        for (int64_t col = 0; col < region->extent.extent[1]; col++)
            cells |= 1ULL << ((region->origin[0] + row) * SIDE + region->origin[1] + col);
    return cells;
}

static Region random_region(uint64_t *seed)
{
    Region region = {.extent.rank = 2};
    for (int axis = 0; axis < 2; axis++) {
        region.extent.extent[axis] = roll(seed, 1, 3);
        region.origin[axis] = roll(seed, 0, SIDE - region.extent.extent[axis]);
    }
    return region;
}

Test(region_set, takes_exactly_the_members_that_share_a_cell)
{
    enum { MOST = 64 };
    uint64_t seed = 1;
    for (uint32_t count = 1; count <= MOST; count++) {
        Region regions[MOST];
        bool is_member[MOST] = {false};
        for (uint32_t i = 0; i < count; i++)
            regions[i] = random_region(&seed);
        RegionSet *set = region_set_new(regions, count);
        for (uint32_t added = 0; added < count; added++) {
            region_set_add(set, added);
            is_member[added] = true;
            const Region query = random_region(&seed);
            IndexVec taken = {0};
            region_set_take_overlapping(set, &query, &taken);
            VEC_EACH (index, &taken) {
                cr_assert(is_member[*index] && (cells_of(&regions[*index]) & cells_of(&query)));
                is_member[*index] = false;
            }
            for (uint32_t i = 0; i < count; i++)
                cr_assert_not(is_member[i] && (cells_of(&regions[i]) & cells_of(&query)));
            VEC_FREE(&taken);
        }
        region_set_free(set);
    }
}

Test(region_set, passes_over_most_members_when_disjoint_tiles_come_in_any_order)
{
    enum { COUNT = 10000, LEVELS = 14 };
    Region *regions = MEM_NEW(Region, COUNT);
    for (int64_t across = 1; across <= COUNT; across *= 100) {
        for (int64_t i = 0; i < COUNT; i++) {
            const int64_t tile = i * 7919 % COUNT;
            regions[i] = (Region){{tile / across * 4, tile % across * 16}, {2, {4, 16}}};
        }
        RegionSet *set = region_set_new(regions, COUNT);
        IndexVec taken = {0};
        int64_t compared = 0;
        for (uint32_t i = 0; i < COUNT; i++) {
            compared += region_set_take_overlapping(set, &regions[i], &taken);
            region_set_add(set, i);
        }
        cr_assert_eq(taken.count, 0);
        cr_assert_lt(compared, 6L * LEVELS * COUNT, "a search takes a few paths down the tree");
        region_set_free(set);
    }
    free(regions);
}
