#include "frontend/lower/vector/tiles.h"

#include "frontend/lower/routine/axes.h"
#include "frontend/lower/vector/row_loops.h"
#include "frontend/plan/vector_tile.h"

Tile new_tile(VectorDraft *draft, DType dtype, const Shape *extent)
{
    const int64_t cols = shape_cols(extent);
    return (Tile){.start = draft_buffer(draft, dtype, shape_elements(extent) / cols, cols),
                  .extent = *extent};
}

Strided strided(const Tile *tile)
{
    Strided operand = {.start = tile->start};
    ub_strides(&tile->extent, tile->start.dtype, operand.stride_bytes);
    return operand;
}

Strided broadcast(const Tile *tile, const Shape *to)
{
    Strided operand = strided(tile);
    for (int32_t axis = 0; axis < to->rank; axis++)
        if (tile->extent.extent[axis] == 1 && to->extent[axis] > 1)
            operand.stride_bytes[axis] = 0;
    return operand;
}

Strided shifted(Strided operand, int32_t axis, int64_t count)
{
    operand.start.address += count * operand.stride_bytes[axis];
    return operand;
}

Strided immediate(const Node *node)
{
    return (Strided){.start = immediate_operand(node->value, node->dtype)};
}

void emit_op(VectorDraft *draft, Instr instr, const Shape *extent,
             const Strided operands[OPERAND_COUNT])
{
    instr.site = draft->site;
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        *operand_at(&instr, i) = operands[i].start;
    InstrAxes axes = {0};
    for (int32_t axis = 0; axis < extent->rank; axis++) {
        InstrAxis along = {.count = extent->extent[axis]};
        for (int32_t i = 0; i < OPERAND_COUNT; i++)
            along.stride_bytes[i] = operands[i].stride_bytes[axis];
        if (axis == extent->rank - 1)
            instr_take_axis(&instr, DIM_COL, &along);
        else if (axis == extent->rank - 2 && opcode_reduces(instr.op) && reduces_by_row(draft))
            instr_take_axis(&instr, DIM_ROW, &along); // The library starts afresh on each plane.
        else
            instr_axes_add(&axes, along);
    }
    const size_t first = draft->instrs.count;
    emit_over_axes(instr, axes, &draft->instrs);
    mark_row_loops(draft, first);
}

// Combines the upper part of each row with the lower. Up to a block, the upper part is gathered;
// beyond that, it starts on one.
static Tile fold_rows_once(VectorDraft *draft, Opcode combining, const Tile *tile)
{
    const DType dtype = tile->start.dtype;
    const int32_t last = tile->extent.rank - 1;
    const int64_t cols = shape_cols(&tile->extent), block_cols = BLOCK_BYTES / dtype_bytes(dtype);
    const int64_t kept = round_up(ceil_div(cols, 2), cols > block_cols ? block_cols : 1);
    Shape lower = tile->extent, paired = tile->extent, unpaired = tile->extent;
    lower.extent[last] = kept;
    paired.extent[last] = cols - kept;
    const Strided from = strided(tile);
    Strided upper = shifted(from, last, kept);
    if (cols <= block_cols) {
        const Tile gathered = new_tile(draft, dtype, &paired);
        emit_op(draft, (Instr){.op = OP_VGATHER}, &paired,
                (Strided[OPERAND_COUNT]){strided(&gathered), upper});
        upper = strided(&gathered);
    }
    const Tile result = new_tile(draft, dtype, &lower);
    const Strided to = strided(&result);
    if (cols < 2 * kept) { // The copy starts on a block, and the pairs then overwrite their share.
        const int64_t first = round_down(cols - kept, block_cols);
        unpaired.extent[last] = kept - first;
        emit_op(draft, (Instr){.op = OP_VCOPY}, &unpaired,
                (Strided[OPERAND_COUNT]){shifted(to, last, first), shifted(from, last, first)});
    }
    emit_op(draft, (Instr){.op = combining}, &paired, (Strided[OPERAND_COUNT]){to, from, upper});
    return result;
}

// The hardware reduces only floats, and along rows only. Anything else is folded in half until
// nothing is left. PyPTO's library combines as many rows, but one at a time.
Tile fold_tile(VectorDraft *draft, Opcode reduction, int32_t axis, Tile tile)
{
    while (tile.extent.extent[axis] > 1) {
        const int64_t length = tile.extent.extent[axis], pairs = length / 2;
        const bool along_rows = axis == tile.extent.rank - 1;
        if (along_rows && tile.start.dtype == DTYPE_INT32 && reduction != OP_VPROD) {
            tile = fold_rows_once(draft, opcode_combining(reduction), &tile);
            continue;
        }
        Shape extent = tile.extent;
        extent.extent[axis] = along_rows ? 1 : length - pairs;
        const Tile result = new_tile(draft, tile.start.dtype, &extent);
        const Strided to = strided(&result), from = strided(&tile);
        if (along_rows) {
            emit_op(draft, (Instr){.op = reduction}, &tile.extent,
                    (Strided[OPERAND_COUNT]){to, from});
            return result;
        }
        extent.extent[axis] = pairs;
        emit_op(draft, (Instr){.op = opcode_combining(reduction), .serial = reduces_by_row(draft)},
                &extent, (Strided[OPERAND_COUNT]){to, from, shifted(from, axis, length - pairs)});
        extent.extent[axis] = 1;
        if (length % 2)
            emit_op(draft, (Instr){.op = OP_VCOPY}, &extent,
                    (Strided[OPERAND_COUNT]){shifted(to, axis, pairs), shifted(from, axis, pairs)});
        tile = result;
    }
    return tile;
}
