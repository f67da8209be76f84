#include "frontend/lower/vector/indexed_moves.h"

#include "frontend/lower/routine/indexed_moves.h"
#include "frontend/lower/vector/moves.h"

// Slices come before indices, and each kind goes in the order of GM, so that NZ strips stay
// neighbours.
static int compare_for_staging(const void *a, const void *b)
{
    const IndexedMode *x = a, *y = b;
    if (x->position_step != y->position_step)
        return compare_i64(x->position_step, y->position_step);
    return x->source_step != y->source_step ? compare_i64(x->source_step, y->source_step)
                                            : compare_i64(x->tile_step, y->tile_step);
}

// Gives each transfer a row of a new buffer, which becomes the piece's tile. `staged` pairs the old
// tile with that buffer.
static Buffer plan_staging(IndexedPiece *piece, int64_t element_bytes, Nest *staged)
{
    qsort(piece->mode, (size_t)piece->mode_count, sizeof *piece->mode, compare_for_staging);
    Buffer staging = {1, element_bytes};
    *staged = (Nest){.tile_offset = piece->tile_offset, .mode_count = piece->mode_count};
    for (int32_t i = 0; i < piece->mode_count; i++) {
        IndexedMode *mode = &piece->mode[i];
        const bool is_columns =
            i == 0 && !mode->position_step && mode->source_step == element_bytes;
        staged->mode[i] = (Mode){mode->count, mode->tile_step,
                                 is_columns ? element_bytes : buffer_bytes(&staging)};
        mode->tile_step = staged->mode[i].source_step;
        *(is_columns ? &staging.row_bytes : &staging.rows) *= mode->count;
    }
    piece->tile_offset = 0;
    nest_normalise(staged);
    return staging;
}

static void move_rows(const IndexedMover *mover, IndexedPiece piece)
{
    const Columns columns =
        take_indexed_columns(mover->fused->flow, &piece, dtype_bytes(mover->local.dtype));
    emit_indexed_moves(mover, piece, columns);
}

// Cuts across the mode that spans most of the tile. The halves keep the order of the indices.
static void halve(const IndexedPiece *piece, IndexedPiece halves[2])
{
    int32_t widest = 0;
    for (int32_t i = 1; i < piece->mode_count; i++)
        if (piece->mode[i].tile_step > piece->mode[widest].tile_step)
            widest = i;
    const IndexedMode mode = piece->mode[widest];
    const int64_t first = mode.count / 2;
    halves[0] = halves[1] = *piece;
    halves[0].mode[widest].count = first;
    halves[1].mode[widest].count -= first;
    halves[1].tile_offset += first * mode.tile_step;
    halves[1].source_offset += first * mode.source_step;
    halves[1].position += first * mode.position_step;
    for (IndexedPiece *half = halves; half < halves + 2; half++)
        if (half->mode[widest].count == 1)
            half->mode[widest] = half->mode[--half->mode_count];
}

// Transfers that do not start on blocks of the tile go through a staging buffer.
static void transfer(VectorDraft *draft, IndexedMover mover, const IndexedPiece *piece)
{
    const Operand tile = mover.local;
    const int64_t element_bytes = dtype_bytes(tile.dtype);
    if (indexed_piece_is_rows(piece, element_bytes, element_bytes, BLOCK_BYTES)) {
        move_rows(&mover, *piece);
        return;
    }
    IndexedPiece rows = *piece;
    Nest staged;
    const Buffer shape = plan_staging(&rows, element_bytes, &staged);
    if (staging_is_too_large(draft, buffer_bytes(&shape), tile)) {
        IndexedPiece halves[2];
        halve(piece, halves);
        transfer(draft, mover, &halves[0]);
        transfer(draft, mover, &halves[1]);
        return;
    }
    mover.local = draft_buffer(draft, tile.dtype, shape.rows, shape.row_bytes / element_bytes);
    if (node_is_write(node_at(draft->fused->flow, piece->node))) {
        const Nest to_staging = nest_flipped(&staged);
        draft_copy(draft, &to_staging, mover.local, tile);
        move_rows(&mover, rows);
    } else {
        move_rows(&mover, rows);
        draft_copy(draft, &staged, tile, mover.local);
    }
}

static int compare_positions(const void *a, const void *b)
{
    const IndexedPiece *x = a, *y = b;
    return x->position != y->position ? compare_i64(x->position, y->position)
                                      : compare_i64(x->tile_offset, y->tile_offset);
}

static void transfer_all(VectorDraft *draft, IndexedMover mover, const Piece *piece)
{
    mover.fused = draft->fused;
    mover.args = &draft->args;
    mover.out = &draft->instrs;
    IndexedPieces parts = {0};
    find_indexed_pieces(draft->fused->flow, piece, &parts);
    VEC_SORT(&parts, compare_positions);
    VEC_EACH (part, &parts)
        transfer(draft, mover, part);
    VEC_FREE(&parts);
}

void draft_indexed_load(VectorDraft *draft, const Piece *piece, Operand to)
{
    transfer_all(draft, (IndexedMover){.local = to}, piece);
}

void draft_indexed_store(VectorDraft *draft, const Piece *piece, Operand from, Operand indices,
                         int64_t first_position)
{
    transfer_all(
        draft, (IndexedMover){.local = from, .indices = indices, .first_position = first_position},
        piece);
}
