#include "frontend/lower/cube/routine.h"

#include "frontend/lower/cube/buffers.h"
#include "frontend/lower/cube/moves.h"
#include "frontend/lower/cube/regions.h"
#include "frontend/lower/layout/matrices.h"
#include "isa/verify/chip_rules.h"

// A slot of L0A or L0B holds this fragment of the current stretch.
typedef struct {
    bool filled;
    int64_t along_side, along_k;
} Held;

// This follows a tile on its way through K.
typedef struct {
    const ResultTile *tile;
    int64_t first_accumulator;
    Operand epilogue[MATMUL_INPUTS]; // Its bias and scales lie here in L1.
} Progress;

typedef struct {
    const FusedGraph *fused;
    const CubeShape *shape;
    Arguments *args;
    InstrVec *out;
    uint32_t site;
    CubeBuffers buffers;
    Held held[SIDE_COUNT][2];
} Writer;

static Operand gm_operand(Writer *writer, const Piece *piece, uint32_t role)
{
    const uint32_t arg =
        argument_for(writer->args, writer->fused, piece->source, role, piece->nest.source_offset);
    Operand operand =
        row_operand(SPACE_GM, node_at(writer->fused->flow, piece->source)->dtype,
                    piece->nest.source_offset - writer->args->list.items[arg].offset_bytes);
    operand.arg = arg;
    return operand;
}

// As on the device, an ND matrix that is one strip wide is converted like any other, although its
// bytes are in NZ order already.
static bool may_load_strips(const Writer *writer, const Piece *piece, const Region *region)
{
    const Dataflow *flow = writer->fused->flow;
    const Node *source = node_at(flow, piece->source);
    return shape_cols(&region->extent) * dtype_bytes(source->dtype) > BLOCK_BYTES ||
           (source->kind == NODE_READ &&
            flow->graph->tensors.items[source->tensor].type.layout != LAYOUT_ND);
}

static void load_input(Writer *writer, const ResultTile *tile, uint32_t index, const Region *region,
                       Operand to)
{
    PieceVec pieces = {0};
    find_operand_pieces(writer->fused->flow,
                        node_at(writer->fused->flow, tile->product)->inputs[index], region,
                        &pieces);
    Instr move = {.op = OP_MOVE, .site = writer->site, .dst = to};
    const IndexedMover mover = {writer->fused, writer->args, writer->out, .local = to};
    VEC_EACH (piece, &pieces) {
        if (node_at(writer->fused->flow, piece->source)->kind == NODE_INDEX_SELECT) {
            emit_chosen_rows(&mover, piece, matrix_row_step(region));
            continue;
        }
        move.src[0] = gm_operand(writer, piece, index);
        emit_piece_move(move, &piece->nest, matrix_row_step(region),
                        may_load_strips(writer, piece, region), writer->out);
    }
    VEC_FREE(&pieces);
}

// Returns the block in L1, as it is stored: transposed if the operand is.
static Operand load_block(Writer *writer, const ResultTile *tile, Side side, int64_t first_k,
                          int64_t block_k)
{
    const CubeShape *shape = writer->shape;
    const Region region = input_region(writer->fused->flow, tile, side, first_k,
                                       min_i64(block_k, shape->problem.extent[DIM_K] - first_k));
    const int64_t address = take_slot(&writer->buffers.l1[side]);
    const Operand start = nz_operand(SPACE_L1, shape->problem.dtype, address,
                                     region.extent.extent[region.extent.rank - 2]);
    load_input(writer, tile, side, &region, start);
    return start;
}

// Brings a tile's bias or scales to L1. A single scale is repeated by a stride of 0.
static Operand load_epilogue_row(Writer *writer, const ResultTile *tile, uint32_t index)
{
    const Node *product = node_at(writer->fused->flow, tile->product);
    if (product->inputs[index] == NO_INDEX)
        return (Operand){0};
    const Node *input = node_at(writer->fused->flow, product->inputs[index]);
    if (input->kind == NODE_SCALAR)
        return immediate_operand(input->value, DTYPE_FP32);
    const Region region = input_region(writer->fused->flow, tile, index, 0, 1);
    Operand row = row_operand(SPACE_L1, input->dtype, take_slot(&writer->buffers.epilogues));
    load_input(writer, tile, index, &region, row);
    if (shape_elements(&input->extent) == 1 && index == MATMUL_SCALE)
        row.stride_bytes[DIM_COL] = 0;
    return row;
}

// Copies part of such a row to the bias or scale table, and returns it there.
static Operand fill_table(Writer *writer, Operand row, Space table, int64_t col, int64_t cols)
{
    if (row.space != SPACE_L1)
        return row;
    const bool repeats = row.stride_bytes[DIM_COL] == 0;
    Instr move = {
        .op = OP_MOVE,
        .site = writer->site,
        .extent = {1, 1, repeats ? 1 : cols},
        .dst = row_operand(table, dtype_accumulator(row.dtype), 0),
        .src = {row_operand(SPACE_L1, row.dtype, part_of(row, 0, col).address)},
    };
    VEC_PUSH(writer->out, move);
    if (repeats)
        move.dst.stride_bytes[DIM_COL] = 0;
    return move.dst;
}

// One use of the table covers this many columns.
static int64_t table_cols(const Writer *writer, const Operand *row, Space table, int64_t cols)
{
    const Chip *chip = writer->fused->target->chip;
    const int64_t entries = table == SPACE_SCALE
                                ? chip_scale_entries(chip)
                                : chip->buffer_bytes[table] / dtype_bytes(DTYPE_FP32);
    const int64_t grain = cube_tile_grain(&writer->shape->problem);
    return row->space == SPACE_L1 ? max_i64(grain, round_down(entries, grain)) : cols;
}

static bool holds(const Held *slot, const Held *wanted)
{
    return slot->filled && slot->along_side == wanted->along_side &&
           slot->along_k == wanted->along_k;
}

// Brings a fragment to L0A or L0B, unless it is there. `origin` and `extent` are by DIM_M, DIM_K
// and DIM_N, within the stretch.
static Operand load_fragment(Writer *writer, Side side, const Operand *block, const int64_t *origin,
                             const int64_t *extent)
{
    const MatmulProblem *problem = &writer->shape->problem;
    const int32_t row_dim = side == SIDE_A ? DIM_M : DIM_K, col_dim = row_dim + 1;
    const Held wanted = {true, origin[side == SIDE_A ? DIM_M : DIM_N], origin[DIM_K]};
    Ring *ring = &writer->buffers.l0[side];
    int64_t slot = 0;
    while (slot < ring->slots && !holds(&writer->held[side][slot], &wanted))
        slot++;
    const bool held = slot < ring->slots;
    if (!held)
        slot = ring->taken++ % ring->slots;
    const Operand fragment = nz_operand(side == SIDE_A ? SPACE_L0A : SPACE_L0B, problem->dtype,
                                        slot_address(ring, slot), extent[row_dim]);
    if (held)
        return fragment;
    writer->held[side][slot] = wanted;
    const bool transpose = side == SIDE_A ? problem->trans_a : problem->trans_b;
    const Instr move = {
        .op = OP_MOVE,
        .transpose = transpose,
        .site = writer->site,
        .extent = {1, extent[row_dim], extent[col_dim]},
        .dst = fragment,
        .src = {part_of(*block, origin[transpose ? col_dim : row_dim],
                        origin[transpose ? row_dim : col_dim])},
    };
    VEC_PUSH(writer->out, move);
    return fragment;
}

static void emit_mmad(Writer *writer, const Instr *mmad, const Operand *bias, int64_t first_col)
{
    const int64_t cols = mmad->extent[DIM_N];
    const int64_t step = mmad->accumulate ? cols : table_cols(writer, bias, SPACE_BIAS, cols);
    for (int64_t col = 0; col < cols; col += step) {
        Instr part = *mmad;
        part.extent[DIM_N] = min_i64(step, cols - col);
        part.dst = part_of(part.dst, 0, col);
        part.src[1] = part_of(part.src[1], 0, col);
        if (!mmad->accumulate)
            part.src[2] =
                fill_table(writer, *bias, SPACE_BIAS, first_col + col, part.extent[DIM_N]);
        VEC_PUSH(writer->out, part);
    }
}

static void store_accumulator(Writer *writer, const Progress *progress, const Instr *mmad,
                              const int64_t *origin)
{
    const FusedGraph *fused = writer->fused;
    const Node *product = node_at(fused->flow, progress->tile->product);
    const Operand *scales = &progress->epilogue[MATMUL_SCALE];
    const int64_t cols = mmad->extent[DIM_N], step = table_cols(writer, scales, SPACE_SCALE, cols);
    PieceVec pieces = {0};
    for (int64_t col = 0; col < cols; col += step) {
        ResultTile part = *progress->tile;
        part.row += origin[DIM_M];
        part.col += origin[DIM_N] + col;
        part.rows = mmad->extent[DIM_M];
        part.cols = min_i64(step, cols - col);
        const Region region = result_region(fused->flow, &part);
        Instr move = {.op = OP_MOVE,
                      .relu = product->matmul.relu,
                      .unit_flag = mmad->unit_flag,
                      .site = writer->site};
        move.src[0] = part_of(mmad->dst, 0, col);
        move.src[1] = fill_table(writer, *scales, SPACE_SCALE, origin[DIM_N] + col, part.cols);
        EACH_SINK (sink, fused, part.product) {
            move.atomic_add = sink != part.product && node_at(fused->flow, sink)->atomic_add;
            pieces.count = 0;
            find_result_pieces(fused->flow, part.product, sink, &region, &pieces);
            VEC_EACH (piece, &pieces) {
                move.dst = gm_operand(writer, piece, MATMUL_INPUTS);
                emit_piece_move(move, &piece->nest, matrix_row_step(&region), false, writer->out);
            }
        }
    }
    VEC_FREE(&pieces);
}

// Multiplies a stretch of one tile's two blocks, storing each accumulator once K is exhausted.
static void multiply_blocks(Writer *writer, const Progress *progress,
                            const Operand blocks[SIDE_COUNT], int64_t stretch)
{
    const CubeShape *shape = writer->shape;
    const int64_t *l0 = shape->tile.l0;
    const int64_t k_left = shape->problem.extent[DIM_K] - stretch * shape->stretch_k;
    const int64_t size[DIM_COUNT] = {progress->tile->rows, min_i64(shape->stretch_k, k_left),
                                     progress->tile->cols};
    const int64_t across = ceil_div(size[DIM_N], l0[DIM_N]),
                  k_steps = ceil_div(size[DIM_K], l0[DIM_K]);
    const int64_t accumulators = ceil_div(size[DIM_M], l0[DIM_M]) * across;
    // Merged subgraphs share their block in L1 only: each brings its own fragments to L0.
    memset(writer->held, 0, sizeof writer->held);
    // While all the accumulators are alive anyway, K goes outermost and fragments are used again.
    const bool k_outermost = shape->stretches > 1;
    for (int64_t step = 0; step < accumulators * k_steps; step++) {
        const int64_t number = k_outermost ? step % accumulators : step / k_steps;
        const int64_t k_step = k_outermost ? step / accumulators : step % k_steps;
        const int64_t origin[DIM_COUNT] = {number / across * l0[DIM_M], k_step * l0[DIM_K],
                                           number % across * l0[DIM_N]};
        Instr mmad = {.op = OP_MMAD,
                      .accumulate = stretch > 0 || k_step > 0,
                      .unit_flag = writer->fused->target->traits->uses_unit_flag,
                      .site = writer->site};
        for (int32_t dim = 0; dim < DIM_COUNT; dim++)
            mmad.extent[dim] = min_i64(l0[dim], size[dim] - origin[dim]);
        mmad.padded = mmad.extent[DIM_M] == 1;
        for (Side side = SIDE_A; side < SIDE_COUNT; side++)
            mmad.src[side] = load_fragment(writer, side, &blocks[side], origin, mmad.extent);
        mmad.dst = nz_operand(
            SPACE_L0C, dtype_accumulator(shape->problem.dtype),
            slot_address(&writer->buffers.accumulators, progress->first_accumulator + number),
            mmad.extent[DIM_M]);
        emit_mmad(writer, &mmad, &progress->epilogue[MATMUL_BIAS], origin[DIM_N]);
        if (stretch == shape->stretches - 1 && k_step == k_steps - 1)
            store_accumulator(writer, progress, &mmad, origin);
    }
}

// Returns a block from `k` on.
static Operand block_from(const MatmulProblem *problem, Side side, Operand block, int64_t k)
{
    const bool k_is_last = side == SIDE_A ? !problem->trans_a : problem->trans_b;
    return k_is_last ? part_of(block, 0, k) : part_of(block, k, 0);
}

static void write_subgraph(Writer *writer, const ResultTile *tiles, int64_t count, Side shared)
{
    const CubeShape *shape = writer->shape;
    const int64_t stretches = shape->stretches;
    const bool in_step = count > 1 && !side_stays_in_l1(writer->fused->target->chip, shape, shared);
    Progress *progress = MEM_NEW(Progress, (size_t)count);
    Operand *shared_blocks = MEM_NEW(Operand, (size_t)shape->k_blocks[shared]);
    Operand streamed_block = {0};
    for (int64_t step = 0; step < count * stretches; step++) {
        const int64_t i = in_step ? step % count : step / stretches;
        const int64_t stretch = in_step ? step / count : step % stretches;
        const int64_t k = stretch * shape->stretch_k;
        writer->site = writer->fused->citations[tiles[i].product].site;
        Operand blocks[SIDE_COUNT];
        for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
            // Tiles that go in step take turns at the streamed slots, and can keep nothing there.
            const int64_t block_k =
                in_step && side != shared ? shape->stretch_k : shape->block_k[side];
            Operand *block = side == shared ? &shared_blocks[k / block_k] : &streamed_block;
            if (k % block_k == 0 && (side != shared || i == 0))
                *block = load_block(writer, &tiles[i], side, k, block_k);
            blocks[side] = block_from(&shape->problem, side, *block, k % block_k);
        }
        if (stretch == 0) {
            progress[i] = (Progress){.tile = &tiles[i],
                                     .first_accumulator = writer->buffers.accumulators.taken};
            writer->buffers.accumulators.taken += shape->accumulators;
            progress[i].epilogue[MATMUL_BIAS] = load_epilogue_row(writer, &tiles[i], MATMUL_BIAS);
        }
        if (stretch == stretches - 1)
            progress[i].epilogue[MATMUL_SCALE] = load_epilogue_row(writer, &tiles[i], MATMUL_SCALE);
        multiply_blocks(writer, &progress[i], blocks, stretch);
    }
    free(shared_blocks);
    free(progress);
}

static int64_t subgraph_length(const CubeTask *task, size_t first)
{
    size_t end = first + 1;
    while (end < task->tile_count && task->tiles[end].shares_with_previous)
        end++;
    return (int64_t)(end - first);
}

RoutineFacts write_cube_routine(const FusedGraph *fused, const CubeTask *task, Arguments *args,
                                InstrVec *out)
{
    Writer writer = {.fused = fused, .shape = task->shape, .args = args, .out = out};
    writer.buffers = lay_out_cube_buffers(fused->target->chip, task);
    for (size_t first = 0; first < task->tile_count;) {
        const int64_t count = subgraph_length(task, first);
        write_subgraph(&writer, task->tiles + first, count, task->shared_side);
        first += (size_t)count;
    }
    VEC_EACH (instr, out)
        if (instr->op == OP_INDEXED_MOVE)
            make_addresses_relative(args, instr);
    return (RoutineFacts){.single_buffered = !writer.buffers.doubled};
}
