#include "frontend/lower/cube/like_tiles.h"

#include "frontend/lower/cube/buffers.h"
#include "frontend/lower/cube/panels.h"
#include <assert.h>

typedef struct {
    uint32_t group, panel, tile;
} Member;

typedef VEC(Member) Members;

// Returns the number of groups.
static uint32_t join_groups(const Panels panels[SIDE_COUNT], int64_t limit, Members *members)
{
    uint32_t *sizes = MEM_NEW(uint32_t, members->count), count = 0;
    uint32_t *latest[SIDE_COUNT]; // Each panel has its latest group's number plus 1, or 0.
    for (Side side = SIDE_A; side < SIDE_COUNT; side++)
        latest[side] = MEM_NEW(uint32_t, panels[side].count);
    VEC_EACH (member, members) {
        member->group = count;
        for (Side side = SIDE_A; side < SIDE_COUNT && member->group == count; side++) {
            const uint32_t loader = latest[side][panels[side].panel_of.items[member->tile]];
            if (loader && sizes[loader - 1] < limit)
                member->group = loader - 1;
        }
        count += member->group == count;
        sizes[member->group]++;
        for (Side side = SIDE_A; side < SIDE_COUNT; side++)
            latest[side][panels[side].panel_of.items[member->tile]] = member->group + 1;
    }

    for (Side side = SIDE_A; side < SIDE_COUNT; side++)
        free(latest[side]);
    free(sizes);
    return count;
}

static int compare_members(const void *a, const void *b)
{
    const Member *x = a, *y = b;
    if (x->group != y->group)
        return compare_i64(x->group, y->group);
    return x->panel != y->panel ? compare_i64(x->panel, y->panel) : compare_i64(x->tile, y->tile);
}

// Orders each group by its panels on one side, and lets tiles share them as far as the buffers
// allow. Returns the bytes that this saves.
static int64_t share_panels(const Chip *chip, const CubeShape *shape, Side side,
                            const Panels *panels, Members *members, ResultTiles *tiles)
{
    const int64_t most_sharers =
        side_stays_in_l1(chip, shape, side) ? INT64_MAX : tiles_in_l0c(chip, shape);
    VEC_EACH (member, members)
        member->panel = panels->panel_of.items[member->tile];
    VEC_SORT(members, compare_members);
    int64_t sharers = 0, spared = 0;
    VEC_EACH (member, members) {
        const bool shares = member != members->items && member[-1].group == member->group &&
                            member[-1].panel == member->panel && sharers < most_sharers;
        tiles->items[member->tile].shares_with_previous = shares;
        sharers = shares ? sharers + 1 : 1;
        spared += shares;
    }
    return mul_saturating(spared, panel_bytes(shape, side));
}

// A routine shares one side, so a group that could share both takes the one that saves more.
static Side share_better_side(const Chip *chip, const CubeShape *shape,
                              const Panels panels[SIDE_COUNT], Members *members, ResultTiles *tiles)
{
    const int64_t by_b = share_panels(chip, shape, SIDE_B, &panels[SIDE_B], members, tiles);
    if (share_panels(chip, shape, SIDE_A, &panels[SIDE_A], members, tiles) >= by_b)
        return SIDE_A;
    share_panels(chip, shape, SIDE_B, &panels[SIDE_B], members, tiles);
    return SIDE_B;
}

// Returns how many groups the next task takes, after `done` of `total` have gone into `tasks`.
// Left to itself, PyPTO spreads a few groups over two tasks for each core. Of many, it makes tasks
// of the most that the bound allows while each core gets one, and spreads the rest over the cores.
static int64_t automatic_groups(const Target *target, int64_t most, int64_t total, int64_t done,
                                int64_t tasks)
{
    const int64_t cores = target->chip->cores[CORE_CUBE];
    if (total <= (most + 1) * cores)
        return min_i64(
            most,
            ceil_div(total - done, max_i64(1, target->traits->min_tasks_per_cube * cores - tasks)));
    const int64_t full_tasks = total / (most * cores) * cores;
    return tasks < full_tasks ? most : ceil_div(total - done, full_tasks + cores - tasks);
}

Side merge_like_tiles(const FusedGraph *fused, const RootSubgraphs *root, const CubeShape *shape,
                      ResultTiles *tiles)
{
    const Target *target = fused->target;
    const int64_t *option = node_at(fused->flow, root->lead)->tuning->option;
    // The bound counts every tile's loads, shared or not.
    const int64_t tiles_in_bound =
        max_i64(1, option[OPTION_MG_COPYIN_UPPER_BOUND] /
                       (panel_bytes(shape, SIDE_A) + panel_bytes(shape, SIDE_B)));
    int64_t reuse = root->merge_count[OPTION_CUBE_L1_REUSE];
    if (reuse == 0)
        reuse = root->like_count /
                (target->traits->min_tasks_per_cube * target->chip->cores[CORE_CUBE]);
    reuse = min_i64(reuse, tiles_in_bound);

    Members members = {0};
    for (uint32_t i = 0; i < tiles->count; i++)
        VEC_PUSH(&members, (Member){.group = i, .tile = i});
    int64_t group_count = (int64_t)tiles->count;
    Side side = SIDE_A;
    if (reuse > 1 && tiles->count > 1) {
        Panels panels[SIDE_COUNT] = {find_panels(fused, shape, tiles, SIDE_A),
                                     find_panels(fused, shape, tiles, SIDE_B)};
        group_count = join_groups(panels, reuse, &members);
        side = share_better_side(target->chip, shape, panels, &members, tiles);
        VEC_FREE(&panels[SIDE_A].panel_of);
        VEC_FREE(&panels[SIDE_B].panel_of);
    }

    assert(group_count > 0); // A product has a tile.
    const int64_t most = max_i64(1, tiles_in_bound / ceil_div((int64_t)tiles->count, group_count));
    const int64_t stated = root->merge_count[OPTION_CUBE_NBUFFER];
    ResultTiles merged = {0};
    int64_t next_start = 0, tasks = 0;
    VEC_EACH (member, &members) {
        VEC_PUSH(&merged, tiles->items[member->tile]);
        VEC_LAST(&merged).starts_task = member->group == next_start;
        if (member->group == next_start)
            next_start += stated ? min_i64(stated, most)
                                 : automatic_groups(target, most, group_count, next_start, tasks++);
    }
    VEC_FREE(&members);
    VEC_FREE(tiles);
    *tiles = merged;
    return side;
}
