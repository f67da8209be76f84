#include "frontend/lower/vector/sorting.h"

static Strided count_operand(int64_t count)
{
    return (Strided){.start = immediate_operand(integer_number(count), DTYPE_INT32)};
}

// Nodes hold keys as int32, so that no pass takes their bits for numbers.
static Strided as_keys(Strided operand)
{
    operand.start.dtype = DTYPE_FP32;
    return operand;
}

Tile emit_sort_runs(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    Shape keys = *extent;
    keys.extent[node->axis] /= RECORD_COLS;
    const Tile records = new_tile(draft, node->dtype, extent);
    emit_op(draft, (Instr){.op = OP_VSORT32}, &keys,
            (Strided[OPERAND_COUNT]){as_keys(strided(&records)),
                                     as_keys(broadcast(&inputs[0], &keys)),
                                     broadcast(&inputs[1], &keys)});
    return records;
}

void describe_sort_runs(const Node *node, VectorOp *op)
{
    op->opcode = OP_VSORT32;
    op->domain.extent[node->axis] /= RECORD_COLS;
}

Tile emit_merge_runs(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    Tile records = inputs[0];
    const int64_t count = shape_cols(&records.extent) / RECORD_COLS;
    for (int64_t run = node->run_records; run < count; run *= MERGE_WAYS) {
        const Tile merged = new_tile(draft, node->dtype, &records.extent);
        emit_op(draft, (Instr){.op = OP_VMERGE4}, &records.extent,
                (Strided[OPERAND_COUNT]){as_keys(strided(&merged)), as_keys(strided(&records)),
                                         count_operand(run)});
        records = merged;
    }
    if (shape_equal(&records.extent, extent))
        return records;
    const Tile kept = new_tile(draft, node->dtype, extent);
    emit_op(draft, (Instr){.op = OP_VCOPY}, extent,
            (Strided[OPERAND_COUNT]){strided(&kept), shifted(strided(&records), node->axis,
                                                             (int64_t)node->first * RECORD_COLS)});
    return kept;
}

void describe_merge_runs(const Node *node, VectorOp *op)
{
    op->opcode = OP_VMERGE4;
    op->passes = 0;
    for (int64_t run = node->run_records; run < shape_cols(&op->domain) / RECORD_COLS;
         run *= MERGE_WAYS)
        op->passes++;
    // Passes go to and fro between two buffers, of which a result of full length is one.
    if (!shape_equal(&node->extent, &op->domain))
        op->scratch = op->operands[0];
}

// Splits the last axis of a tile's operand in two, with these strides in elements.
static Strided as_piles(const Tile *tile, int64_t pile_stride, int64_t card_stride)
{
    Strided operand = strided(tile);
    const int32_t last = tile->extent.rank - 1;
    operand.stride_bytes[last + 1] = card_stride * operand.stride_bytes[last];
    operand.stride_bytes[last] *= pile_stride;
    return operand;
}

// The node has two axes, so there is room for a third.
Tile emit_deal(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    const Tile dealt = new_tile(draft, node->dtype, extent);
    const int64_t pile = shape_cols(extent) / node->step;
    emit_op(
        draft, (Instr){.op = OP_VGATHER}, &(Shape){3, {extent->extent[0], node->step, pile}},
        (Strided[OPERAND_COUNT]){as_piles(&dealt, pile, 1), as_piles(&inputs[0], 1, node->step)});
    return dealt;
}

void describe_deal(const Node *node, VectorOp *op)
{
    (void)node;
    op->opcode = OP_VGATHER;
}

Tile emit_compact(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    const Tile kept = new_tile(draft, node->dtype, extent);
    emit_op(draft, (Instr){.op = OP_VCOMPACT}, &inputs[0].extent,
            (Strided[OPERAND_COUNT]){strided(&kept), strided(&inputs[0]),
                                     count_operand(node->first), count_operand(node->step)});
    return kept;
}

void describe_compact(const Node *node, VectorOp *op)
{
    (void)node;
    op->opcode = OP_VCOMPACT;
}

Tile emit_arg_reduce(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    const Tile places = new_tile(draft, node->dtype, extent);
    emit_op(draft, (Instr){.op = node->op}, &inputs[0].extent,
            (Strided[OPERAND_COUNT]){strided(&places), strided(&inputs[0])});
    return places;
}

void describe_arg_reduce(const Node *node, VectorOp *op)
{
    op->opcode = node->op;
}
