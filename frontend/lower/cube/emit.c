#include "frontend/lower/cube/emit.h"

#include "frontend/lower/cube/buffers.h"
#include "frontend/lower/cube/like_tiles.h"
#include "frontend/lower/cube/order.h"
#include "frontend/lower/cube/panels.h"
#include "frontend/lower/cube/regions.h"
#include "frontend/lower/cube/routine.h"
#include "frontend/lower/layout/matrices.h"
#include "frontend/lower/routine/distant_rows.h"

// When the compiler chooses, at most this many tiles share a block.
enum { MAX_AUTO_REUSE = 8 };

static CubeShape shape_of(const PlannedMatmul *planned)
{
    const MatmulProblem *p = &planned->problem;
    CubeShape shape = {.problem = *p, .tile = planned->plan.tile};
    int64_t *l0 = shape.tile.l0, *l1 = shape.tile.l1;
    const int64_t k = p->extent[DIM_K];
    const int64_t stated_k[SIDE_COUNT] = {l1[DIM_K], cube_tile_b_l1_k(&shape.tile)};
    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        shape.block_k[side] = min_i64(stated_k[side], k);
        shape.k_blocks[side] = ceil_div(k, shape.block_k[side]);
    }
    const int64_t a_k = shape.block_k[SIDE_A], b_k = shape.block_k[SIDE_B];
    shape.stretch_k = max_i64(a_k, b_k) == k ? min_i64(a_k, b_k) : gcd_i64(a_k, b_k);
    shape.stretches = ceil_div(k, shape.stretch_k);
    for (int32_t dim = 0; dim < DIM_COUNT; dim++) {
        l0[dim] = min_i64(l0[dim], p->extent[dim]);
        l1[dim] = min_i64(l1[dim], p->extent[dim]);
    }
    shape.block_bytes[SIDE_A] = p->trans_a ? nz_matrix_bytes(a_k, l1[DIM_M], p->dtype)
                                           : nz_matrix_bytes(l1[DIM_M], a_k, p->dtype);
    shape.block_bytes[SIDE_B] = p->trans_b ? nz_matrix_bytes(l1[DIM_N], b_k, p->dtype)
                                           : nz_matrix_bytes(b_k, l1[DIM_N], p->dtype);
    shape.epilogue_bytes = epilogue_rows_bytes(p, l1[DIM_N]);
    shape.accumulators = ceil_div(l1[DIM_M], l0[DIM_M]) * ceil_div(l1[DIM_N], l0[DIM_N]);
    shape.accumulator_bytes = accumulator_bytes(l0[DIM_M], l0[DIM_N]);
    return shape;
}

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
static Side merge_for_l1_reuse(const FusedGraph *fused, const CubeShape *shape, NodeId lead,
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

// Appends what the pieces are, and notes their arguments, whose starts are not final yet.
static void note_pieces(const FusedGraph *fused, const PieceVec *pieces, size_t first,
                        uint32_t role, Arguments *args, RoutineKey *key, IndexVec *piece_args)
{
    VEC_PUSH(key, (int64_t)(pieces->count - first));
    for (size_t i = first; i < pieces->count; i++) {
        const Piece *piece = &pieces->items[i];
        VEC_PUSH(piece_args,
                 argument_for(args, fused, piece->source, role, piece->nest.source_offset));
    }
}

// Removes the pieces from `first` on that indices choose, and tells whether there were any.
static bool drop_chosen_pieces(const FusedGraph *fused, PieceVec *pieces, size_t first)
{
    const size_t count = pieces->count;
    pieces->count = first;
    for (size_t i = first; i < count; i++)
        if (!is_chosen_by_indices(fused, &pieces->items[i]))
            pieces->items[pieces->count++] = pieces->items[i];
    return pieces->count < count;
}

// K stays rolled here: a task is known by its whole panels, and unrolled only if it is new. It
// returns false if it had to leave out rows that indices choose.
static bool describe_task(const FusedGraph *fused, const CubeTask *task, Arguments *args,
                          RoutineKey *key)
{
    PieceVec pieces = {0};
    IndexVec piece_args = {0};
    bool is_complete = true;
    for (const ResultTile *tile = task->tiles; tile < task->tiles + task->tile_count; tile++) {
        const Node *product = node_at(fused->flow, tile->product);
        const int64_t words[] = {fused->citations[tile->product].site,
                                 fused->products->of_node.items[tile->product].plan,
                                 product->matmul.relu,
                                 tile->rows,
                                 tile->cols,
                                 tile->shares_with_previous};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            VEC_PUSH(key, words[i]);
        for (uint32_t index = 0; index < MATMUL_INPUTS; index++) {
            const NodeId input = product->inputs[index];
            const size_t first = pieces.count;
            if (product_loads_input(fused->flow, product, index))
                find_input_pieces(fused, task->shape, tile, index, &pieces);
            is_complete &= !drop_chosen_pieces(fused, &pieces, first);
            note_pieces(fused, &pieces, first, index, args, key, &piece_args);
            const Node *node = input == NO_INDEX ? NULL : node_at(fused->flow, input);
            VEC_PUSH(key, node ? node->dtype : DTYPE_COUNT);
            VEC_PUSH(key, node && node->kind == NODE_SCALAR ? (int64_t)node->value.bits : 0);
        }
        const Region region = result_region(fused->flow, tile);
        for (NodeId sink = NO_INDEX; (sink = next_sink(fused, tile->product, sink)) != NO_INDEX;) {
            const size_t first = pieces.count;
            find_result_pieces(fused->flow, tile->product, sink, &region, &pieces);
            note_pieces(fused, &pieces, first, MATMUL_INPUTS, args, key, &piece_args);
            VEC_PUSH(key, fused->citations[sink].site);
            VEC_PUSH(key, sink != tile->product && node_at(fused->flow, sink)->atomic_add);
        }
        VEC_PUSH(key, -1);
    }
    for (size_t i = 0; i < pieces.count; i++) {
        VEC_PUSH(key, piece_args.items[i]);
        push_nest_words(key, &pieces.items[i].nest,
                        args->list.items[piece_args.items[i]].offset_bytes);
    }
    VEC_FREE(&piece_args);
    VEC_FREE(&pieces);
    return is_complete;
}

static bool emit_task(Emitter *emitter, const CubeTask *task)
{
    const FusedGraph *fused = emitter->fused;
    const NodeId lead = task->tiles[0].product;
    const CubeShape *shape = task->shape;
    const int64_t mmads =
        mul_saturating((int64_t)task->tile_count * shape->accumulators,
                       ceil_div(shape->problem.extent[DIM_K], shape->tile.l0[DIM_K]));
    const int64_t instrs_per_mmad = 3; // Each comes with two loads.
    if (!check_task_length(emitter, mul_saturating(mmads, instrs_per_mmad), lead))
        return false;

    Arguments args = {0};
    RoutineKey key = {0};
    VEC_PUSH(&key, CORE_CUBE);
    VEC_PUSH(&key, task->shared_side);
    VEC_PUSH(&key, node_at(fused->flow, lead)->tuning->option[OPTION_COPYOUT_RESOLVE_COALESCING]);
    InstrVec instrs = {0};
    RoutineFacts facts = {0};
    // Every task with indexed moves is unrolled, since each must say which indices they read.
    if (!describe_task(fused, task, &args, &key)) {
        facts = write_cube_routine(fused, task, &args, &instrs);
        VEC_EACH (instr, &instrs)
            push_instr_words(&key, instr);
    }
    uint32_t routine = find_routine(emitter, &key);
    if (routine == NO_INDEX) {
        if (instrs.count == 0)
            facts = write_cube_routine(fused, task, &args, &instrs);
        if (check_task_length(emitter, count_after_splitting_rows(&instrs), lead))
            routine = add_routine(emitter, &key, lead, &instrs, &args, facts);
    }
    VEC_FREE(&instrs);
    const bool ok = routine != NO_INDEX && add_task(emitter, routine, lead, &args);
    if (ok)
        VEC_LAST(&emitter->table.tasks).core = task->tiles[0].core;
    VEC_FREE(&key);
    arguments_free(&args);
    return ok;
}

// A cluster's tiles are all listed before its first task is made, in a list that grows by doubling.
static bool tiles_fit_host(Emitter *emitter, const CubeShape *shape, NodeId product, size_t listed)
{
    const int64_t count =
        (int64_t)listed + shape->problem.batch *
                              ceil_div(shape->problem.extent[DIM_M], shape->tile.l1[DIM_M]) *
                              ceil_div(shape->problem.extent[DIM_N], shape->tile.l1[DIM_N]);
    return memory_budget_allows(&emitter->program->budget, count * 2 * (int64_t)sizeof(ResultTile),
                                node_at(emitter->fused->flow, product)->site,
                                "a product of so many tiles", "use a larger cube_tile",
                                emitter->diag);
}

// Orders the tiles, marks where their tasks start, and returns the side that they share.
static Side merge_tiles(const FusedGraph *fused, const RootSubgraphs *root, const CubeShape *shape,
                        ResultTiles *tiles)
{
    const int64_t *option = node_at(fused->flow, root->lead)->tuning->option;
    Side side = SIDE_A;
    if (fused->target->traits->merges_by_likeness) {
        side = merge_like_tiles(fused, root, shape, tiles);
    } else {
        side = merge_for_l1_reuse(fused, shape, root->lead, tiles);
        const int64_t nbuffer = root->merge_count[OPTION_CUBE_NBUFFER];
        gather_turns(tiles, cores_for_op(fused, root->lead), nbuffer);
        const CubeTask all = {shape, side, tiles->items, tiles->count};
        for (size_t first = 0; first < tiles->count;
             first = end_of_task(&all, first, nbuffer, option))
            tiles->items[first].starts_task = true;
    }
    // Tiles pass no values to each other, so only a scope that takes in parallel ops joins them.
    if (option[OPTION_SG_SET_SCOPE] != NO_SCOPE && option[OPTION_SG_MERGE_PARALLEL])
        for (size_t i = 1; i < tiles->count; i++)
            tiles->items[i].starts_task = false;
    return side;
}

bool emit_cube_tasks(Emitter *emitter, const Cluster *cluster, const RootSubgraphs *root)
{
    const FusedGraph *fused = emitter->fused;
    const NodeId lead = cluster->first_member;
    const PlannedMatmul *planned = plan_of(fused->products, lead);
    const CubeShape shape = shape_of(planned);
    ResultTiles tiles = {0};
    EACH_MEMBER (id, fused, cluster) {
        if (!tiles_fit_host(emitter, &shape, id, tiles.count)) {
            VEC_FREE(&tiles);
            return false;
        }
        list_tiles(&shape, id, &node_at(fused->flow, id)->matmul,
                   (OrderRequest){planned->plan.swizzle, cores_for_op(fused, lead)}, &tiles);
    }
    count_tiles(emitter, lead, (int64_t)tiles.count);
    const Side side = merge_tiles(fused, root, &shape, &tiles);

    const size_t first_task = emitter->program->tasks.count;
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < tiles.count; first = end) {
        for (end++; end < tiles.count && !tiles.items[end].starts_task;)
            end++;
        ok = emit_task(emitter, &(CubeTask){&shape, side, tiles.items + first, end - first}) &&
             check_room_for_cluster(emitter, lead, first_task, (int64_t)end,
                                    (int64_t)(tiles.count - end));
        if (ok && first > 0 && !op_is_pinned(fused, lead))
            VEC_LAST(&emitter->table.tasks).keeps_order =
                tiles.items[first - 1].product == tiles.items[first].product;
    }
    VEC_FREE(&tiles);
    return ok;
}
