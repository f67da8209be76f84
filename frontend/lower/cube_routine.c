// Unrolls a cube task: blocks go from GM to L1, pieces from there to L0A and L0B, and sums through
// FixPipe back to GM. Each buffer is a ring of equal slots, two where they fit.
#include "frontend/lower/cube_task.h"
#include "frontend/lower/pieces.h"

#include <assert.h>

enum { L0C_ROW_BYTES = L0C_STRIP_COLS * 4 };

typedef struct {
    int64_t start, slot_bytes, slots, taken;
} Ring;

// A block in L1, as it is stored: transposed if the operand is.
typedef struct {
    Operand start;
    int64_t serial; // tells it from earlier blocks in the same slot
} Block;

// Which piece of which block a slot of L0A or L0B holds.
typedef struct {
    int64_t serial, along_side, along_k;
} Held;

// A tile on its way through K.
typedef struct {
    const ResultTile *tile;
    int64_t first_accumulator;
    Operand epilogue[MATMUL_INPUTS]; // its bias and scales in L1
} Progress;

typedef struct {
    const Lowering *lw;
    const CubeShape *shape;
    Arguments *args;
    InstrVec *out;
    uint32_t site;
    Ring l1[SIDE_COUNT], l0[SIDE_COUNT], accumulators, epilogues;
    Held held[SIDE_COUNT][2];
    int64_t blocks_loaded;
} Writer;

static Region matrix_region(const Node *node, int64_t batch, const int64_t origin[2],
                            const int64_t extent[2])
{
    Region region = {.extent = node->extent};
    const int32_t rank = region.extent.rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        const bool repeats = node->extent.extent[axis] == 1;
        const int32_t in_matrix = axis - (rank - 2);
        region.origin[axis] = repeats ? 0 : in_matrix < 0 ? batch : origin[in_matrix];
        region.extent.extent[axis] = repeats || in_matrix < 0 ? 1 : extent[in_matrix];
    }
    return region;
}

Region input_region(const Lowering *lw, const ResultTile *tile, uint32_t index, int64_t k_first,
                    int64_t k_count)
{
    const Node *product = node_at(lw, tile->product);
    const bool k_is_last =
        index == MATMUL_A ? !product->matmul.trans_a : index == MATMUL_B && product->matmul.trans_b;
    int64_t origin[2], extent[2];
    origin[k_is_last] = k_first;
    extent[k_is_last] = k_count;
    origin[!k_is_last] = index == MATMUL_A ? tile->row : tile->col;
    extent[!k_is_last] = index == MATMUL_A ? tile->rows : tile->cols;
    return matrix_region(node_at(lw, product->inputs[index]), tile->batch, origin, extent);
}

Region result_region(const Lowering *lw, const ResultTile *tile)
{
    return matrix_region(node_at(lw, tile->product), tile->batch, (int64_t[]){tile->row, tile->col},
                         (int64_t[]){tile->rows, tile->cols});
}

bool loads_input(const Lowering *lw, const Node *product, uint32_t index)
{
    const NodeId input = product->inputs[index];
    return input != NO_INDEX && node_at(lw, input)->kind != NODE_SCALAR;
}

NodeId next_sink(const Lowering *lw, NodeId product, NodeId sink)
{
    const Value *value = value_at(lw, product);
    if (sink == NO_INDEX && value->scratch != NO_INDEX)
        return product;
    return sink == NO_INDEX || sink == product ? value->first_write
                                               : value_at(lw, sink)->next_write;
}

bool side_stays_in_l1(const Chip *chip, const CubeShape *shape, Side side)
{
    const int64_t streamed_bytes = shape->block_bytes[side == SIDE_A ? SIDE_B : SIDE_A];
    return shape->k_blocks == 1 || shape->k_blocks * shape->block_bytes[side] +
                                           2 * (streamed_bytes + shape->epilogue_bytes) <=
                                       chip->buffer_bytes[SPACE_L1];
}

static int64_t slot_address(const Ring *ring, int64_t number)
{
    return ring->start + number % ring->slots * ring->slot_bytes;
}

static Operand nz_operand(Space space, DType dtype, int64_t address, int64_t rows)
{
    const int64_t row_bytes = space == SPACE_L0C ? L0C_ROW_BYTES : BLOCK_BYTES;
    return (Operand){.address = address,
                     .stride_bytes = {0, row_bytes, round_up(rows, FRACTAL_ROWS) * row_bytes},
                     .space = space,
                     .dtype = dtype,
                     .nz = true};
}

static Operand row_operand(Space space, DType dtype, int64_t address)
{
    return (Operand){.address = address,
                     .stride_bytes = {0, 0, dtype_bytes(dtype)},
                     .space = space,
                     .dtype = dtype};
}

// `col` is the first of a strip, unless the operand is a plain row.
static int64_t offset_in(const Operand *operand, int64_t row, int64_t col)
{
    const int64_t *stride = operand->stride_bytes;
    const int64_t strip_cols = operand->nz ? stride[DIM_ROW] / dtype_bytes(operand->dtype) : 1;
    assert(col % strip_cols == 0);
    return row * stride[DIM_ROW] + col / strip_cols * stride[DIM_COL];
}

static Operand part_of(Operand operand, int64_t row, int64_t col)
{
    if (operand.space >= SPACE_GM)
        operand.address += offset_in(&operand, row, col);
    return operand;
}

// Emits `move` between a piece in GM, which is operand `gm_index`, and the core's other operands,
// which start at the region's corner.
static void emit_piece(Writer *writer, Instr move, int32_t gm_index, const Piece *piece,
                       uint32_t role, const Region *region)
{
    const int64_t row_step = matrix_row_step(region);
    const Nest *nest = &piece->nest;
    Operand *gm = operand_at(&move, gm_index);
    *gm = row_operand(SPACE_GM, gm->dtype, nest->far);
    gm->arg = argument_for(writer->args, writer->lw, piece->source, role, nest->far);
    gm->address -= writer->args->list.items[gm->arg].offset_bytes;
    move.site = writer->site;
    move.extent[DIM_ROW] = move.extent[DIM_COL] = 1;

    Loops loops = {0};
    for (int32_t i = 0; i < nest->mode_count; i++) {
        const Mode *mode = &nest->mode[i];
        struct Loop loop = {.count = mode->count};
        for (int32_t index = 0; index < OPERAND_COUNT && mode->near_step != 1; index++)
            loop.stride_bytes[index] =
                index == gm_index ? mode->far_step
                                  : offset_in(operand_at(&move, index), mode->near_step / row_step,
                                              mode->near_step % row_step);
        if (mode->near_step == 1)
            move.extent[DIM_COL] = mode->count;
        else if (mode->near_step == row_step)
            instr_take_loop(&move, DIM_ROW, &loop);
        else
            loops_add(&loops, loop);
    }
    for (int32_t index = 0; index < OPERAND_COUNT; index++)
        if (index != gm_index)
            *operand_at(&move, index) =
                part_of(*operand_at(&move, index), nest->near / row_step, nest->near % row_step);

    // Strips that are already NZ in GM need no conversion.
    const int64_t element_bytes = dtype_bytes(gm->dtype);
    if (move.dst.nz && move.extent[DIM_COL] * element_bytes <= BLOCK_BYTES &&
        (move.extent[DIM_ROW] == 1 || gm->stride_bytes[DIM_ROW] == BLOCK_BYTES)) {
        move.dst.nz = false;
        move.dst.stride_bytes[DIM_COL] = element_bytes;
    }
    emit_loops(move, loops, writer->out);
}

static void load_input(Writer *writer, const ResultTile *tile, uint32_t index, const Region *region,
                       Operand to)
{
    PieceVec pieces = {0};
    find_operand_pieces(writer->lw, node_at(writer->lw, tile->product)->inputs[index], region,
                        &pieces);
    const Instr move = {.op = OP_MOVE, .dst = to, .src = {{.dtype = to.dtype}}};
    VEC_EACH (piece, &pieces)
        emit_piece(writer, move, 1, piece, index, region);
    VEC_FREE(&pieces);
}

static int64_t k_in_block(const CubeShape *shape, int64_t k_block)
{
    const int64_t k1 = shape->tile.l1[DIM_K];
    return min_i64(k1, shape->problem.extent[DIM_K] - k_block * k1);
}

static Block load_block(Writer *writer, const ResultTile *tile, Side side, int64_t k_block)
{
    const CubeShape *shape = writer->shape;
    const Region region = input_region(writer->lw, tile, side, k_block * shape->tile.l1[DIM_K],
                                       k_in_block(shape, k_block));
    const int64_t address = slot_address(&writer->l1[side], writer->l1[side].taken++);
    const Operand start = nz_operand(SPACE_L1, shape->problem.dtype, address,
                                     region.extent.extent[region.extent.rank - 2]);
    load_input(writer, tile, side, &region, start);
    return (Block){start, ++writer->blocks_loaded};
}

// Brings a tile's bias or scales to L1. A single scale is repeated by a stride of 0.
static Operand load_epilogue_row(Writer *writer, const ResultTile *tile, uint32_t index)
{
    const Node *product = node_at(writer->lw, tile->product);
    if (product->inputs[index] == NO_INDEX)
        return (Operand){0};
    const Node *input = node_at(writer->lw, product->inputs[index]);
    if (input->kind == NODE_SCALAR)
        return (Operand){.value = input->value, .space = SPACE_IMMEDIATE, .dtype = DTYPE_FP32};
    const Region region = input_region(writer->lw, tile, index, 0, 1);
    Operand row = row_operand(SPACE_L1, input->dtype,
                              slot_address(&writer->epilogues, writer->epilogues.taken++));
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

// How many columns one use of the table covers.
static int64_t table_cols(const Writer *writer, const Operand *row, Space table, int64_t cols)
{
    const int64_t entries = writer->lw->chip->buffer_bytes[table] / dtype_bytes(DTYPE_FP32);
    const int64_t grain = cube_tile_grain(&writer->shape->problem);
    return row->space == SPACE_L1 ? max_i64(grain, round_down(entries, grain)) : cols;
}

// `origin` and `extent` are by DIM_M, DIM_K and DIM_N, within the block.
static Operand load_piece(Writer *writer, Side side, const Block *block, const int64_t *origin,
                          const int64_t *extent)
{
    const MatmulProblem *problem = &writer->shape->problem;
    const int32_t row_dim = side == SIDE_A ? DIM_M : DIM_K, col_dim = row_dim + 1;
    const Held wanted = {block->serial, origin[side == SIDE_A ? DIM_M : DIM_N], origin[DIM_K]};
    Ring *ring = &writer->l0[side];
    int64_t slot = 0;
    while (slot < ring->slots && memcmp(&writer->held[side][slot], &wanted, sizeof wanted) != 0)
        slot++;
    const bool held = slot < ring->slots;
    if (!held)
        slot = ring->taken++ % ring->slots;
    const Operand piece = nz_operand(side == SIDE_A ? SPACE_L0A : SPACE_L0B, problem->dtype,
                                     slot_address(ring, slot), extent[row_dim]);
    if (held)
        return piece;
    writer->held[side][slot] = wanted;
    const bool transpose = side == SIDE_A ? problem->trans_a : problem->trans_b;
    const Instr move = {
        .op = OP_MOVE,
        .transpose = transpose,
        .site = writer->site,
        .extent = {1, extent[row_dim], extent[col_dim]},
        .dst = piece,
        .src = {part_of(block->start, origin[transpose ? col_dim : row_dim],
                        origin[transpose ? row_dim : col_dim])},
    };
    VEC_PUSH(writer->out, move);
    return piece;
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
    const Lowering *lw = writer->lw;
    const Node *product = node_at(lw, progress->tile->product);
    const Operand *scales = &progress->epilogue[MATMUL_SCALE];
    const int64_t cols = mmad->extent[DIM_N], step = table_cols(writer, scales, SPACE_SCALE, cols);
    PieceVec pieces = {0};
    for (int64_t col = 0; col < cols; col += step) {
        ResultTile part = *progress->tile;
        part.row += origin[DIM_M];
        part.col += origin[DIM_N] + col;
        part.rows = mmad->extent[DIM_M];
        part.cols = min_i64(step, cols - col);
        const Region region = result_region(lw, &part);
        Instr move = {
            .op = OP_MOVE, .relu = product->matmul.relu, .dst = {.dtype = product->dtype}};
        move.src[0] = part_of(mmad->dst, 0, col);
        move.src[1] = fill_table(writer, *scales, SPACE_SCALE, origin[DIM_N] + col, part.cols);
        for (NodeId sink = NO_INDEX; (sink = next_sink(lw, part.product, sink)) != NO_INDEX;) {
            move.atomic_add = sink != part.product && node_at(lw, sink)->atomic_add;
            pieces.count = 0;
            find_result_pieces(lw, part.product, sink, &region, &pieces);
            VEC_EACH (piece, &pieces)
                emit_piece(writer, move, 0, piece, MATMUL_INPUTS, &region);
        }
    }
    VEC_FREE(&pieces);
}

// Multiplies one tile's two blocks, storing each accumulator once K is exhausted.
static void multiply_blocks(Writer *writer, const Progress *progress,
                            const Block blocks[SIDE_COUNT], int64_t k_block)
{
    const CubeShape *shape = writer->shape;
    const int64_t *l0 = shape->tile.l0;
    const int64_t size[DIM_COUNT] = {progress->tile->rows, k_in_block(shape, k_block),
                                     progress->tile->cols};
    const int64_t across = ceil_div(size[DIM_N], l0[DIM_N]),
                  k_steps = ceil_div(size[DIM_K], l0[DIM_K]);
    const int64_t accumulators = ceil_div(size[DIM_M], l0[DIM_M]) * across;
    // While all the accumulators are alive anyway, K goes outermost and pieces are used again.
    const bool k_outermost = shape->k_blocks > 1;
    for (int64_t step = 0; step < accumulators * k_steps; step++) {
        const int64_t number = k_outermost ? step % accumulators : step / k_steps;
        const int64_t k_step = k_outermost ? step / accumulators : step % k_steps;
        const int64_t origin[DIM_COUNT] = {number / across * l0[DIM_M], k_step * l0[DIM_K],
                                           number % across * l0[DIM_N]};
        Instr mmad = {.op = OP_MMAD, .accumulate = k_block > 0 || k_step > 0, .site = writer->site};
        for (int32_t dim = 0; dim < DIM_COUNT; dim++)
            mmad.extent[dim] = min_i64(l0[dim], size[dim] - origin[dim]);
        for (Side side = SIDE_A; side < SIDE_COUNT; side++)
            mmad.src[side] = load_piece(writer, side, &blocks[side], origin, mmad.extent);
        mmad.dst =
            nz_operand(SPACE_L0C, dtype_accumulator(shape->problem.dtype),
                       slot_address(&writer->accumulators, progress->first_accumulator + number),
                       mmad.extent[DIM_M]);
        emit_mmad(writer, &mmad, &progress->epilogue[MATMUL_BIAS], origin[DIM_N]);
        if (k_block == shape->k_blocks - 1 && k_step == k_steps - 1)
            store_accumulator(writer, progress, &mmad, origin);
    }
}

static void write_subgraph(Writer *writer, const ResultTile *tiles, int64_t count, Side shared)
{
    const CubeShape *shape = writer->shape;
    const int64_t k_blocks = shape->k_blocks;
    const bool in_step = !side_stays_in_l1(writer->lw->chip, shape, shared);
    Progress *progress = MEM_NEW(Progress, (size_t)count);
    Block *shared_blocks = MEM_NEW(Block, (size_t)k_blocks);
    for (int64_t step = 0; step < count * k_blocks; step++) {
        const int64_t i = in_step ? step % count : step / k_blocks;
        const int64_t k_block = in_step ? step / count : step % k_blocks;
        writer->site = value_at(writer->lw, tiles[i].product)->site;
        Block blocks[SIDE_COUNT];
        for (Side side = SIDE_A; side < SIDE_COUNT; side++)
            blocks[side] = side == shared && i > 0 ? shared_blocks[k_block]
                                                   : load_block(writer, &tiles[i], side, k_block);
        shared_blocks[k_block] = blocks[shared];
        if (k_block == 0) {
            progress[i] =
                (Progress){.tile = &tiles[i], .first_accumulator = writer->accumulators.taken};
            writer->accumulators.taken += shape->accumulators;
            progress[i].epilogue[MATMUL_BIAS] = load_epilogue_row(writer, &tiles[i], MATMUL_BIAS);
        }
        if (k_block == k_blocks - 1)
            progress[i].epilogue[MATMUL_SCALE] = load_epilogue_row(writer, &tiles[i], MATMUL_SCALE);
        multiply_blocks(writer, &progress[i], blocks, k_block);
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

// Doubles the ring if it would be used and there is room. False if only room is lacking.
static bool add_second_copy(Ring *ring, int64_t uses, int64_t *room_bytes)
{
    const int64_t extra_bytes = ring->slots * ring->slot_bytes;
    if (uses <= ring->slots)
        return true;
    if (extra_bytes > *room_bytes)
        return false;
    *room_bytes -= extra_bytes;
    ring->slots *= 2;
    return true;
}

// Returns whether the operands are double-buffered all the way.
static bool lay_out_buffers(Writer *writer, const CubeTask *task)
{
    const CubeShape *shape = task->shape;
    const int64_t *capacity = writer->lw->chip->buffer_bytes, *l0 = shape->tile.l0;
    const int64_t tiles = (int64_t)task->tile_count;
    const Side shared = task->shared_side, streamed = shared == SIDE_A ? SIDE_B : SIDE_A;
    int64_t subgraphs = 0;
    for (size_t i = 0; i < task->tile_count; i++)
        subgraphs += !task->tiles[i].shares_with_previous;
    const bool stays = subgraphs < tiles && side_stays_in_l1(writer->lw->chip, shape, shared);

    const int64_t rows = shape->problem.has_bias + shape->problem.has_scale;
    writer->l1[shared] =
        (Ring){.slot_bytes = shape->block_bytes[shared], .slots = stays ? shape->k_blocks : 1};
    writer->l1[streamed] = (Ring){.slot_bytes = shape->block_bytes[streamed], .slots = 1};
    writer->epilogues =
        (Ring){.slot_bytes = shape->epilogue_bytes / max_i64(rows, 1), .slots = rows};
    int64_t room_bytes = capacity[SPACE_L1] -
                         writer->l1[shared].slots * shape->block_bytes[shared] -
                         shape->block_bytes[streamed] - shape->epilogue_bytes;
    bool doubled = add_second_copy(&writer->l1[streamed], tiles * shape->k_blocks, &room_bytes);
    doubled &= add_second_copy(&writer->l1[shared], subgraphs * shape->k_blocks, &room_bytes) ||
               writer->l1[shared].slots > 1;
    add_second_copy(&writer->epilogues, tiles * rows, &room_bytes);
    writer->l1[SIDE_B].start = writer->l1[SIDE_A].slots * shape->block_bytes[SIDE_A];
    writer->epilogues.start =
        writer->l1[SIDE_B].start + writer->l1[SIDE_B].slots * shape->block_bytes[SIDE_B];

    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        const int32_t row_dim = side == SIDE_A ? DIM_M : DIM_K;
        Ring *ring = &writer->l0[side];
        *ring = (Ring){.slot_bytes =
                           nz_matrix_bytes(l0[row_dim], l0[row_dim + 1], shape->problem.dtype),
                       .slots = 1};
        room_bytes = capacity[side == SIDE_A ? SPACE_L0A : SPACE_L0B] - ring->slot_bytes;
        const int64_t steps =
            tiles * shape->accumulators * ceil_div(shape->problem.extent[DIM_K], l0[DIM_K]);
        doubled &= add_second_copy(ring, steps, &room_bytes);
    }
    writer->accumulators = (Ring){.slot_bytes = shape->accumulator_bytes,
                                  .slots = capacity[SPACE_L0C] / shape->accumulator_bytes};
    return doubled;
}

RoutineFacts write_cube_routine(const Lowering *lw, const CubeTask *task, Arguments *args,
                                InstrVec *out)
{
    Writer writer = {.lw = lw, .shape = task->shape, .args = args, .out = out};
    const bool doubled = lay_out_buffers(&writer, task);
    for (size_t first = 0; first < task->tile_count;) {
        const int64_t count = subgraph_length(task, first);
        write_subgraph(&writer, task->tiles + first, count, task->shared_side);
        first += (size_t)count;
    }
    return (RoutineFacts){.single_buffered = !doubled};
}
