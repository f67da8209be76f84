#include "frontend/lower/routine/indexed_moves.h"

#include <assert.h>

// These keep an indexed move's arguments apart from those of plain moves.
enum { ROLE_OF_RANGE = 16, ROLE_OF_INDICES, ROLE_OF_TABLE };

// This is one move, and the parts of it that a step of a mode advances.
typedef struct {
    Instr instr;
    IndexUse use;
    bool stores;
    int64_t index_step_bytes;
} Move;

static RowSpacing spacing_of(const Dataflow *flow, NodeId id)
{
    RowSpacing spacing;
    const bool is_even = find_row_spacing(flow, node_at(flow, id), &spacing);
    assert(is_even);
    (void)is_even;
    return spacing;
}

static IndexedMode take_mode(IndexedPiece *piece, int32_t index)
{
    if (index < 0)
        return (IndexedMode){.count = 1};
    const IndexedMode mode = piece->mode[index];
    piece->mode_count--;
    for (int32_t i = index; i < piece->mode_count; i++)
        piece->mode[i] = piece->mode[i + 1];
    return mode;
}

// Returns the mode that takes this step through the tile under one index, or -1.
static int32_t find_mode_within_slice(const IndexedPiece *piece, int64_t tile_step)
{
    for (int32_t i = 0; i < piece->mode_count; i++)
        if (piece->mode[i].tile_step == tile_step && piece->mode[i].position_step == 0)
            return i;
    return -1;
}

Columns take_indexed_columns(const Dataflow *flow, IndexedPiece *piece, int64_t tile_unit)
{
    const int64_t cols = take_mode(piece, find_mode_within_slice(piece, tile_unit)).count;
    const int32_t strips = find_mode_within_slice(piece, cols * tile_unit);
    if (strips < 0 || cols * dtype_bytes(node_at(flow, piece->node)->dtype) != BLOCK_BYTES ||
        storage_type(flow, piece->storage).layout == LAYOUT_ND ||
        piece->mode[strips].source_step == 0 ||
        spacing_of(flow, piece->node).row_bytes != BLOCK_BYTES)
        return (Columns){cols, 0};
    const IndexedMode mode = take_mode(piece, strips);
    return (Columns){cols * mode.count, mode.source_step};
}

// Returns the longest mode along which only the index changes the place in GM, or -1. In NZ order
// it must run down the local rows.
static int32_t find_row_mode(const IndexedPiece *piece, const Operand *local)
{
    int32_t found = -1;
    for (int32_t i = 0; i < piece->mode_count; i++) {
        const IndexedMode *mode = &piece->mode[i];
        if (mode->source_step == 0 &&
            (!local->nz || mode->tile_step == local->stride_bytes[DIM_ROW]) &&
            (found < 0 || mode->count > piece->mode[found].count))
            found = i;
    }
    return found;
}

static int32_t find_longest_mode(const IndexedPiece *piece)
{
    int32_t found = -1;
    for (int32_t i = 0; i < piece->mode_count; i++)
        if (found < 0 || piece->mode[i].count > piece->mode[found].count)
            found = i;
    return found;
}

static Operand gm_operand(const IndexedMover *mover, NodeId storage, uint32_t role, int64_t address)
{
    return (Operand){.address = address,
                     .arg = argument_for(mover->args, mover->fused, storage, role, address),
                     .space = SPACE_GM,
                     .dtype = node_at(mover->fused->flow, storage)->dtype};
}

// Returns a list of indices in GM from this position on. Its column stride steps through them.
static Operand list_operand(const IndexedMover *mover, NodeId id, uint32_t role, int64_t position)
{
    Piece list;
    const bool is_even = find_index_list(mover->fused->flow, id, &list);
    assert(is_even);
    (void)is_even;
    const int64_t step_bytes = list.nest.mode_count ? list.nest.mode[0].source_step : 0;
    Operand operand =
        gm_operand(mover, list.source, role, list.nest.source_offset + position * step_bytes);
    operand.stride_bytes[DIM_COL] = step_bytes;
    return operand;
}

static void add_indices(const IndexedMover *mover, const Node *node, int64_t position, Move *move)
{
    Operand *indices = &move->instr.src[1];
    move->use = (IndexUse){.indices = node->inputs[INDEXED_INDICES], .first = position};
    if (move->stores) {
        *indices = mover->indices;
        move->index_step_bytes = dtype_bytes(indices->dtype);
        indices->address += (position - mover->first_position) * move->index_step_bytes;
        return;
    }
    *indices = list_operand(mover, node->inputs[INDEXED_INDICES], ROLE_OF_INDICES, position);
    move->index_step_bytes = indices->stride_bytes[DIM_COL];
    if (node->block_rows == 0)
        return;
    const NodeId table = node->inputs[INDEXED_TABLE];
    move->instr.src[2] = list_operand(mover, table, ROLE_OF_TABLE, 0);
    move->instr.indexing.block_rows = (uint32_t)node->block_rows;
    move->instr.indexing.table_entries =
        (uint32_t)shape_elements(&node_at(mover->fused->flow, table)->extent);
}

static Operand *local_side(Move *move)
{
    return move->stores ? &move->instr.src[0] : &move->instr.dst;
}

static Operand *gm_side(Move *move)
{
    return move->stores ? &move->instr.dst : &move->instr.src[0];
}

static void take_rows(Move *move, IndexedMode rows)
{
    move->instr.extent[DIM_ROW] = rows.count;
    if (!local_side(move)->nz)
        local_side(move)->stride_bytes[DIM_ROW] = rows.tile_step;
    move->instr.src[1].stride_bytes[DIM_COL] = rows.position_step * move->index_step_bytes;
    move->use.step[DIM_COL] = rows.position_step;
}

static void take_planes(Move *move, IndexedMode planes)
{
    move->instr.extent[DIM_PLANE] = planes.count;
    local_side(move)->stride_bytes[DIM_PLANE] = planes.tile_step;
    gm_side(move)->stride_bytes[DIM_PLANE] = planes.source_step;
    move->instr.src[1].stride_bytes[DIM_PLANE] = planes.position_step * move->index_step_bytes;
    move->use.step[DIM_PLANE] = planes.position_step;
}

// Appends a move for each step of the modes.
static void emit_over_modes(const IndexedMover *mover, Move move, const IndexedMode *modes,
                            int32_t count)
{
    if (count == 0) {
        VEC_PUSH(mover->out, move.instr);
        VEC_PUSH(&mover->args->index_uses, move.use);
        return;
    }
    for (int64_t step = 0; step < modes->count; step++) {
        emit_over_modes(mover, move, modes + 1, count - 1);
        local_side(&move)->address += modes->tile_step;
        gm_side(&move)->address += modes->source_step;
        move.instr.src[1].address += modes->position_step * move.index_step_bytes;
        move.use.first += modes->position_step;
    }
}

void emit_indexed_moves(const IndexedMover *mover, IndexedPiece piece, Columns columns)
{
    const Node *node = node_at(mover->fused->flow, piece.node);
    const RowSpacing spacing = spacing_of(mover->fused->flow, piece.node);
    const int64_t element_bytes = dtype_bytes(node->dtype);
    Move move = {.stores = node_is_write(node)};
    move.instr = (Instr){
        .op = OP_INDEXED_MOVE,
        .atomic_add = move.stores && node->atomic_add,
        .skip_negative = move.stores && node->skip_negative,
        .site = mover->fused->citations[piece.node].site,
        .indexing = {.range_rows = (uint32_t)spacing.range_rows,
                     .page_rows = (uint32_t)spacing.page_rows},
        .extent = {1, 1, columns.count},
    };
    Operand *local = local_side(&move), *gm = gm_side(&move);
    *local = mover->local;
    local->address += piece.tile_offset;
    if (!local->nz)
        local->stride_bytes[DIM_COL] = element_bytes;
    *gm = gm_operand(mover, piece.storage, ROLE_OF_RANGE, piece.source_offset);
    gm->nz = columns.strip_bytes != 0;
    gm->stride_bytes[DIM_PLANE] = spacing.page_bytes;
    gm->stride_bytes[DIM_ROW] = spacing.row_bytes;
    gm->stride_bytes[DIM_COL] = gm->nz ? columns.strip_bytes : element_bytes;
    add_indices(mover, node, piece.position, &move);

    take_rows(&move, take_mode(&piece, find_row_mode(&piece, local)));
    if (spacing.page_rows == 0)
        take_planes(&move, take_mode(&piece, find_longest_mode(&piece)));
    emit_over_modes(mover, move, piece.mode, piece.mode_count);
}
