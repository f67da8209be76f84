#include "frontend/lower/cube/emit.h"

#include "frontend/lower/cube/like_tiles.h"
#include "frontend/lower/cube/order.h"
#include "frontend/lower/cube/panels.h"
#include "frontend/lower/cube/regions.h"
#include "frontend/lower/cube/reuse.h"
#include "frontend/lower/cube/routine.h"
#include "frontend/lower/layout/matrices.h"
#include "frontend/lower/routine/distant_rows.h"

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

// It serves one task after another, and keeps its memory.
typedef struct {
    Emitter *emitter;
    Arguments args;
    InputPieces inputs[MATMUL_INPUTS];
    PieceVec pieces;      // The task's tiles load and store these,
    IndexVec piece_args;  // through these arguments.
    bool has_chosen_rows; // Pieces that indices choose were left out.
} TaskMaker;

static void task_maker_free(TaskMaker *maker)
{
    arguments_free(&maker->args);
    for (uint32_t index = 0; index < MATMUL_INPUTS; index++)
        VEC_FREE(&maker->inputs[index].pieces);
    VEC_FREE(&maker->pieces);
    VEC_FREE(&maker->piece_args);
}

// Notes the arguments of the pieces from `first` on, whose starts are not final yet.
static void note_pieces(TaskMaker *maker, size_t first, uint32_t role)
{
    const FusedGraph *fused = maker->emitter->fused;
    PieceVec *pieces = &maker->pieces;
    for (size_t i = first; i < pieces->count; i++) {
        const Piece *piece = &pieces->items[i];
        const bool is_chosen = is_chosen_by_indices(fused, piece);
        maker->has_chosen_rows |= is_chosen;
        VEC_PUSH(&maker->piece_args, is_chosen ? NO_INDEX
                                               : argument_for(&maker->args, fused, piece->source,
                                                              role, piece->nest.source_offset));
    }
    VEC_PUSH(&maker->emitter->key, (int64_t)(pieces->count - first));
}

static void describe_tile(TaskMaker *maker, const CubeShape *shape, const ResultTile *tile)
{
    const FusedGraph *fused = maker->emitter->fused;
    RoutineKey *key = &maker->emitter->key;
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
        const size_t first = maker->pieces.count;
        if (product_loads_input(fused->flow, product, index)) {
            find_input_pieces(fused, shape, tile, index, &maker->inputs[index]);
            VEC_EACH (piece, &maker->inputs[index].pieces)
                VEC_PUSH(&maker->pieces, *piece);
        }
        note_pieces(maker, first, index);
        const Node *node = input == NO_INDEX ? NULL : node_at(fused->flow, input);
        VEC_PUSH(key, node ? node->dtype : DTYPE_COUNT);
        VEC_PUSH(key, node && node->kind == NODE_SCALAR ? (int64_t)node->value.bits : 0);
    }

    const Region region = result_region(fused->flow, tile);
    EACH_SINK (sink, fused, tile->product) {
        const size_t first = maker->pieces.count;
        find_result_pieces(fused->flow, tile->product, sink, &region, &maker->pieces);
        note_pieces(maker, first, MATMUL_INPUTS);
        VEC_PUSH(key, fused->citations[sink].site);
        VEC_PUSH(key, sink != tile->product && node_at(fused->flow, sink)->atomic_add);
    }
    VEC_PUSH(key, -1);
}

// K stays rolled here: a task is known by its whole panels, and unrolled only if it is new.
static void describe_task(TaskMaker *maker, const CubeTask *task)
{
    arguments_clear(&maker->args);
    maker->pieces.count = maker->piece_args.count = 0;
    maker->has_chosen_rows = false;
    RoutineKey *key = start_routine_key(maker->emitter, task->tiles[0].product);
    VEC_PUSH(key, task->shared_side);
    for (size_t i = 0; i < task->tile_count; i++)
        describe_tile(maker, task->shape, &task->tiles[i]);

    for (size_t i = 0; i < maker->pieces.count; i++) {
        const uint32_t arg = maker->piece_args.items[i];
        if (arg == NO_INDEX)
            continue;
        VEC_PUSH(key, arg);
        push_nest_words(key, &maker->pieces.items[i].nest,
                        maker->args.list.items[arg].offset_bytes);
    }
}

// It returns NO_INDEX after an error.
static uint32_t routine_of_task(TaskMaker *maker, const CubeTask *task)
{
    Emitter *emitter = maker->emitter;
    const NodeId lead = task->tiles[0].product;
    InstrVec instrs = {0};
    RoutineFacts facts = {0};
    describe_task(maker, task);
    // Every task with indexed moves is unrolled, since each must say which indices they read.
    if (maker->has_chosen_rows) {
        facts = write_cube_routine(emitter->fused, task, &maker->args, &instrs);
        VEC_EACH (instr, &instrs)
            push_instr_words(&emitter->key, instr);
    }

    uint32_t routine = find_routine(emitter);
    if (routine == NO_INDEX) {
        if (!maker->has_chosen_rows)
            facts = write_cube_routine(emitter->fused, task, &maker->args, &instrs);
        if (check_task_length(emitter, count_after_splitting_rows(&instrs), lead))
            routine = add_routine(emitter, lead, &instrs, &maker->args, facts);
    }
    VEC_FREE(&instrs);
    return routine;
}

static bool make_task(TaskMaker *maker, const CubeTask *task)
{
    enum { INSTRS_PER_MMAD = 3 }; // Each comes with two loads.
    Emitter *emitter = maker->emitter;
    const NodeId lead = task->tiles[0].product;
    const CubeShape *shape = task->shape;
    const int64_t mmads =
        mul_saturating((int64_t)task->tile_count * shape->accumulators,
                       ceil_div(shape->problem.extent[DIM_K], shape->tile.l0[DIM_K]));
    if (!check_task_length(emitter, mul_saturating(mmads, INSTRS_PER_MMAD), lead))
        return false;

    const uint32_t routine = routine_of_task(maker, task);
    if (routine == NO_INDEX || !add_task(emitter, routine, lead, &maker->args))
        return false;
    VEC_LAST(&emitter->table.tasks).core = task->tiles[0].core;
    return true;
}

// A cluster's tiles are all listed before its first task is made, in a list that grows by doubling.
static bool tiles_fit_host(Emitter *emitter, const CubeShape *shape, NodeId product, size_t listed)
{
    const int64_t count = (int64_t)listed + matmul_tile_count(&shape->problem, &shape->tile);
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
    const Side side = fused->target->traits->merges_by_likeness
                          ? merge_like_tiles(fused, root, shape, tiles)
                          : merge_for_reuse(fused, root, shape, tiles);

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
    TaskMaker maker = {.emitter = emitter};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < tiles.count; first = end) {
        for (end++; end < tiles.count && !tiles.items[end].starts_task;)
            end++;
        ok = make_task(&maker, &(CubeTask){&shape, side, tiles.items + first, end - first}) &&
             check_room_for_cluster(emitter, lead, first_task, (int64_t)end,
                                    (int64_t)(tiles.count - end));
        if (ok && first > 0 && !op_is_pinned(fused, lead))
            VEC_LAST(&emitter->table.tasks).keeps_order =
                tiles.items[first - 1].product == tiles.items[first].product;
    }
    task_maker_free(&maker);
    VEC_FREE(&tiles);
    return ok;
}
