#include "frontend/lower/cube/reuse.h"

#include "frontend/lower/cube/buffers.h"
#include "frontend/lower/cube/order.h"
#include "frontend/lower/cube/panels.h"

// When the compiler chooses, at most this many tiles share a block.
enum { MAX_AUTO_REUSE = 8 };

// Finds the most tiles per subgraph that leave the busiest core no more to do than it had.
static int64_t balanced_reuse(int64_t tile_count, int64_t panel_count, int64_t cores)
{
    const int64_t per_panel = ceil_div(tile_count, panel_count);
    int64_t reuse = min_i64(per_panel, cores == 1 ? per_panel : MAX_AUTO_REUSE);
    while (cores > 1 && reuse > 1 &&
           ceil_div(panel_count * ceil_div(per_panel, reuse), cores) * reuse >
               ceil_div(tile_count, cores))
        reuse--;
    return reuse;
}

static int64_t reuse_limit(const FusedGraph *fused, const CubeShape *shape, NodeId lead, Side side,
                           const Panels *panels)
{
    const int64_t *option = node_at(fused->flow, lead)->tuning->option;
    const int64_t wanted = plan_of(fused->products, lead)->plan.l1_reuse;
    const int64_t within_bound = (option[OPTION_MG_COPYIN_UPPER_BOUND] - panel_bytes(shape, side)) /
                                 panel_bytes(shape, other_side(side));
    int64_t limit = 0;
    if (side_stays_in_l1(fused->target->chip, shape, side))
        limit = wanted ? wanted
                       : balanced_reuse((int64_t)panels->panel_of.count, panels->count,
                                        cores_for_op(fused, lead));
    else
        limit = min_i64(wanted, tiles_in_l0c(fused->target->chip, shape));
    return max_i64(1, min_i64(limit, within_bound));
}

// Brings together, where the first of them stood, up to `limit` tiles with the same panel.
static void gather_sharers(ResultTiles *tiles, const Panels *panels, int64_t limit)
{
    uint32_t *next = MEM_NEW(uint32_t, tiles->count), *latest = MEM_NEW(uint32_t, panels->count);
    int64_t *seen = MEM_NEW(int64_t, panels->count);
    for (uint32_t i = 0; i < tiles->count; i++) {
        const uint32_t panel = panels->panel_of.items[i];
        tiles->items[i].shares_with_previous = seen[panel]++ % limit != 0;
        if (tiles->items[i].shares_with_previous)
            next[latest[panel]] = i;
        tiles->items[i].core = NO_INDEX; // Sharers come from the turns of several cores.
        next[i] = NO_INDEX;
        latest[panel] = i;
    }
    ResultTiles gathered = {0};
    for (uint32_t first = 0; first < tiles->count; first++)
        for (uint32_t i = first; !tiles->items[first].shares_with_previous && i != NO_INDEX;
             i = next[i])
            VEC_PUSH(&gathered, tiles->items[i]);
    VEC_FREE(tiles);
    *tiles = gathered;
    free(seen);
    free(latest);
    free(next);
}

// Merges on the side that saves more bytes, and returns it.
static Side share_better_side(const FusedGraph *fused, const CubeShape *shape, NodeId lead,
                              ResultTiles *tiles)
{
    const Tuning *tuning = node_at(fused->flow, lead)->tuning;

    const bool spelled_out = fused->target->traits->takes_tiles_literally &&
                             tuning->cube_tile.l0[DIM_M] && !op_is_pinned(fused, lead);
    const int64_t wanted = plan_of(fused->products, lead)->plan.l1_reuse;
    if (tiles->count == 1 || wanted == 1 || (wanted == 0 && spelled_out))
        return SIDE_A;
    Panels panels[SIDE_COUNT];
    int64_t limits[SIDE_COUNT], saved_bytes[SIDE_COUNT];
    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        panels[side] = find_panels(fused, shape, tiles, side);
        limits[side] = reuse_limit(fused, shape, lead, side, &panels[side]);
        const int64_t count = (int64_t)tiles->count;
        saved_bytes[side] =
            mul_saturating(count - max_i64(panels[side].count, ceil_div(count, limits[side])),
                           panel_bytes(shape, side));
    }
    const Side best = saved_bytes[SIDE_B] > saved_bytes[SIDE_A] ? SIDE_B : SIDE_A;
    gather_sharers(tiles, &panels[best], limits[best]);
    for (Side side = SIDE_A; side < SIDE_COUNT; side++)
        VEC_FREE(&panels[side].panel_of);
    return best;
}

// Finds where the task that starts at `first` ends: after `cube_nbuffer` subgraphs, at the
// bound, or where another core's turn begins.
static size_t end_of_task(const CubeTask *all, size_t first, int64_t nbuffer, const int64_t *option)
{
    const int64_t both_bytes = panel_bytes(all->shape, SIDE_A) + panel_bytes(all->shape, SIDE_B);
    const int64_t shared_bytes = panel_bytes(all->shape, all->shared_side);
    int64_t bytes = 0;
    size_t end = first;
    for (int64_t subgraphs = 0; end < all->tile_count; subgraphs++) {
        size_t next = end + 1;
        for (bytes += both_bytes; next < all->tile_count && all->tiles[next].shares_with_previous;
             next++)
            bytes += both_bytes - shared_bytes;
        if (subgraphs > 0 &&
            (subgraphs >= nbuffer || all->tiles[end].core != all->tiles[first].core ||
             bytes > option[OPTION_MG_COPYIN_UPPER_BOUND]))
            break;
        end = next;
    }
    return end;
}

Side merge_for_reuse(const FusedGraph *fused, const RootSubgraphs *root, const CubeShape *shape,
                     ResultTiles *tiles)
{
    const int64_t *option = node_at(fused->flow, root->lead)->tuning->option;
    const int64_t nbuffer = root->merge_count[OPTION_CUBE_NBUFFER];
    const Side side = share_better_side(fused, shape, root->lead, tiles);
    gather_turns(tiles, cores_for_op(fused, root->lead), nbuffer);
    const CubeTask all = {shape, side, tiles->items, tiles->count};
    for (size_t first = 0; first < tiles->count; first = end_of_task(&all, first, nbuffer, option))
        tiles->items[first].starts_task = true;
    return side;
}
