#include "frontend/lower/vector/scans.h"

static bool is_along_rows(const Node *node)
{
    return node->axis == node->extent.rank - 1;
}

static Opcode step_of(const Node *scan)
{
    return scan->op == OP_SCUMSUM ? OP_VADD : OP_VMUL;
}

// The scalar unit scans along rows. Along any other axis, each step is one vector operation.
Tile emit_scan(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    const Tile result = new_tile(draft, node->dtype, extent);
    const Strided to = strided(&result), from = strided(&inputs[0]);
    if (is_along_rows(node)) {
        emit_op(draft, (Instr){.op = node->op}, extent, (Strided[OPERAND_COUNT]){to, from});
        return result;
    }
    const int32_t axis = node->axis;
    Shape slice = *extent;
    slice.extent[axis] = 1;
    emit_op(draft, (Instr){.op = OP_VCOPY}, &slice, (Strided[OPERAND_COUNT]){to, from});
    for (int64_t i = 1; i < extent->extent[axis]; i++)
        emit_op(draft, (Instr){.op = step_of(node)}, &slice,
                (Strided[OPERAND_COUNT]){shifted(to, axis, i), shifted(to, axis, i - 1),
                                         shifted(from, axis, i)});
    return result;
}

void describe_scan(const Node *node, VectorOp *op)
{
    op->opcode = is_along_rows(node) ? node->op : step_of(node);
    if (is_along_rows(node))
        return;
    op->passes = op->domain.extent[node->axis];
    op->domain.extent[node->axis] = 1;
}

Tile emit_prod(VectorDraft *draft, const Node *node, const Tile *inputs, const Shape *extent)
{
    (void)extent;
    return fold_tile(draft, OP_VPROD, node->axis, inputs[0]);
}

void describe_prod(const Node *node, VectorOp *op)
{
    op->opcode = is_along_rows(node) ? OP_VPROD : OP_VMUL;
    if (is_along_rows(node))
        return;
    op->scratch = op->operands[0];
    op->scratch.extent.extent[node->axis] = ceil_div(op->domain.extent[node->axis], 2);
}
