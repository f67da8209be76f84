#include "frontend/lower/cube/moves.h"

#include "frontend/lower/routine/axes.h"
#include "isa/opcodes.h"

#include <assert.h>

Operand nz_operand(Space space, DType dtype, int64_t address, int64_t rows)
{
    const int64_t row_bytes = space_table[space].nz_row_bytes;
    return (Operand){.address = address,
                     .stride_bytes = {0, row_bytes, round_up(rows, FRACTAL_ROWS) * row_bytes},
                     .space = space,
                     .dtype = dtype,
                     .nz = true};
}

Operand row_operand(Space space, DType dtype, int64_t address)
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

Operand part_of(Operand operand, int64_t row, int64_t col)
{
    if (space_is_memory(operand.space))
        operand.address += offset_in(&operand, row, col);
    return operand;
}

void emit_piece_move(Instr move, const Nest *nest, int64_t row_step, bool may_load_strips,
                     InstrVec *out)
{
    const int32_t gm_index = move.dst.space == SPACE_GM ? 0 : 1;
    const Operand *gm = operand_of(&move, gm_index);
    move.extent[DIM_ROW] = move.extent[DIM_COL] = 1;

    InstrAxes axes = {0};
    for (int32_t i = 0; i < nest->mode_count; i++) {
        const Mode *mode = &nest->mode[i];
        InstrAxis axis = {.count = mode->count};
        for (int32_t index = 0; index < OPERAND_COUNT && mode->tile_step != 1; index++)
            axis.stride_bytes[index] =
                index == gm_index ? mode->source_step
                                  : offset_in(operand_at(&move, index), mode->tile_step / row_step,
                                              mode->tile_step % row_step);
        if (mode->tile_step == 1)
            move.extent[DIM_COL] = mode->count;
        else if (mode->tile_step == row_step)
            instr_take_axis(&move, DIM_ROW, &axis);
        else
            instr_axes_add(&axes, axis);
    }
    for (int32_t index = 0; index < OPERAND_COUNT; index++)
        if (index != gm_index)
            *operand_at(&move, index) =
                part_of(*operand_at(&move, index), nest->tile_offset / row_step,
                        nest->tile_offset % row_step);

    // Strips that are already NZ in GM need no conversion.
    const int64_t element_bytes = dtype_bytes(gm->dtype);
    if (move.dst.nz && move.extent[DIM_COL] * element_bytes <= BLOCK_BYTES &&
        (move.extent[DIM_ROW] == 1 ||
         (may_load_strips && gm->stride_bytes[DIM_ROW] == BLOCK_BYTES))) {
        move.dst.nz = false;
        move.dst.stride_bytes[DIM_COL] = element_bytes;
    }
    emit_over_axes(move, axes, out);
}

void emit_chosen_rows(const IndexedMover *mover, const Piece *piece, int64_t row_step)
{
    const Operand *matrix = &mover->local;
    IndexedPieces parts = {0};
    find_indexed_pieces(mover->fused->flow, piece, &parts);
    VEC_EACH (part, &parts) {
        const Columns columns = take_indexed_columns(mover->fused->flow, part, 1);
        part->tile_offset =
            offset_in(matrix, part->tile_offset / row_step, part->tile_offset % row_step);
        for (IndexedMode *mode = part->mode; mode < part->mode + part->mode_count; mode++)
            mode->tile_step =
                offset_in(matrix, mode->tile_step / row_step, mode->tile_step % row_step);
        emit_indexed_moves(mover, *part, columns);
    }
    VEC_FREE(&parts);
}
