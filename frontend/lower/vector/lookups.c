#include "frontend/lower/vector/lookups.h"

#include "frontend/lower/layout/nest.h"

// No lookup has a third source, so that one follows the indices' positions while it is emitted.
enum { POSITIONS = 3 };

// These instructions take any strides, so the node's axis can always be made their columns.
static Strided with_axis_last(Strided operand, const Node *node)
{
    int64_t *stride = operand.stride_bytes;
    const int64_t along = stride[node->axis];
    for (int32_t axis = node->axis; axis < node->extent.rank - 1; axis++)
        stride[axis] = stride[axis + 1];
    stride[node->extent.rank - 1] = along;
    return operand;
}

static Shape lines_of(const Tile *indices, const Node *node)
{
    Strided extents = {0};
    memcpy(extents.stride_bytes, indices->extent.extent, sizeof extents.stride_bytes);
    Shape lines = indices->extent;
    memcpy(lines.extent, with_axis_last(extents, node).stride_bytes, sizeof lines.extent);
    return lines;
}

// Appends the copies of `instr` that cover the tile of indices.
static void emit_lookup(VectorDraft *draft, Instr instr, const Node *node, const Tile *indices,
                        const Strided given[POSITIONS])
{
    const NodeId id = node->inputs[INDEXED_INDICES];
    Strided operands[OPERAND_COUNT] = {
        [POSITIONS] = {.start = {.address = indices->position, .space = SPACE_GM}}};
    memcpy(operands, given, POSITIONS * sizeof *given);
    row_major_strides(&node_at(draft->fused->flow, id)->extent, operands[POSITIONS].stride_bytes);
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        operands[i] = with_axis_last(operands[i], node);
    const Shape lines = lines_of(indices, node);
    const size_t first = draft->instrs.count;
    emit_op(draft, instr, &lines, operands);

    for (size_t i = first; i < draft->instrs.count; i++) {
        Operand *positions = operand_at(&draft->instrs.items[i], POSITIONS);
        IndexUse use = {.indices = id, .first = positions->address};
        memcpy(use.step, positions->stride_bytes, sizeof use.step);
        if (instr_has_index_origin(&instr))
            VEC_PUSH(&draft->args.index_uses, use);
        *positions = (Operand){0};
    }
}

// Otherwise the scalar unit moves the elements itself.
static bool vector_unit_gathers(DType data, DType indices)
{
    return set_has(opcode_table[OP_VLOOKUP].dtypes, data) && indices != DTYPE_INT64;
}

Tile emit_gather(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    const Tile *indices = &inputs[INDEXED_INDICES];
    const Strided data = strided(&inputs[INDEXED_DATA]);
    const uint32_t length = (uint32_t)inputs[INDEXED_DATA].extent.extent[node->axis];
    Instr gather = {.op = OP_SGATHER, .lookup = {.range = length, .length = length}};
    Strided places = strided(indices);
    if (vector_unit_gathers(node->dtype, indices->start.dtype)) {
        const Tile offsets = new_tile(draft, DTYPE_INT32, extent);
        const Strided step = {
            .start = immediate_operand(integer_number(data.stride_bytes[node->axis]), DTYPE_INT32)};
        gather.op = OP_SOFFSETS;
        emit_lookup(draft, gather, node, indices, (Strided[]){strided(&offsets), places, step});
        gather.op = OP_VLOOKUP;
        places = strided(&offsets);
    }
    const Tile result = new_tile(draft, node->dtype, extent);
    emit_lookup(draft, gather, node, indices, (Strided[]){strided(&result), data, places});
    return result;
}

// The scalar unit's loop takes most of the time, with either instruction.
void describe_gather(const Node *node, VectorOp *op)
{
    op->domain = node->extent;
    op->opcode = OP_SGATHER;
    if (!vector_unit_gathers(node->dtype, op->operands[INDEXED_INDICES].dtype))
        return;
    op->opcode = OP_SOFFSETS;
    op->scratch = (VectorValue){.dtype = DTYPE_INT32, .extent = node->extent};
}

Tile emit_scatter_elements(VectorDraft *draft, const Node *node, const Tile *inputs,
                           const Shape *extent)
{
    const Tile result = new_tile(draft, node->dtype, extent);
    const Tile *data = &inputs[INDEXED_DATA], *indices = &inputs[INDEXED_INDICES];
    emit_op(draft, (Instr){.op = data->extent.rank ? OP_VCOPY : OP_VFILL}, extent,
            (Strided[OPERAND_COUNT]){strided(&result), strided(data)});
    const Instr scatter = {
        .op = OP_SSCATTER,
        .accumulate = node->op == OP_VADD,
        .multiply = node->op == OP_VMUL,
        .lookup = {.range = (uint32_t)node->range,
                   .first = (uint32_t)node->first,
                   .length = (uint32_t)extent->extent[node->axis]},
    };
    emit_lookup(draft, scatter, node, indices,
                (Strided[]){strided(&result), strided(&inputs[INDEXED_UPDATES]), strided(indices)});
    return result;
}

// Scalars are no operands, so the last one is the updates or the indices, whose extents are equal.
void describe_scatter_elements(const Node *node, VectorOp *op)
{
    (void)node;
    op->opcode = OP_SSCATTER;
    op->domain = op->operands[op->operand_count - 1].extent;
}
