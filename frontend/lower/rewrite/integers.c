#include "frontend/lower/rewrite/integers.h"

#include "frontend/lower/rewrite/derive.h"

bool is_missing_integer_op(const Dataflow *flow, const Node *node)
{
    if (node->kind != NODE_ELEMENTWISE || node_at(flow, node->inputs[0])->dtype != DTYPE_INT32)
        return false;
    return node->op == OP_VABS ||
           (opcode_table[node->op].form == OPERANDS_COMPARE && node->op != OP_VEQ);
}

static NodeId add_integer(Rewriter *rw, DType dtype, int64_t value)
{
    return add_scalar(rw, dtype, integer_number(value));
}

static NodeId derive_negation(Rewriter *rw, NodeId mask)
{
    Node inverted = derived_node(rw, NODE_ELEMENTWISE, mask, &mask, 1);
    inverted.op = OP_VNOT;
    const NodeId bits = add_node(rw, &inverted);
    return derive_binary(rw, OP_VAND, bits, add_integer(rw, DTYPE_INT8, 1));
}

// It tells where `a` is at most `b` if `extreme` is OP_VMIN, and at least `b` if it is OP_VMAX.
static NodeId derive_is_extreme(Rewriter *rw, Opcode extreme, NodeId a, NodeId b)
{
    return derive_binary(rw, OP_VEQ, derive_binary(rw, extreme, a, b), a);
}

static NodeId derive_ordering(Rewriter *rw, Opcode op, NodeId a, NodeId b)
{
    const bool is_swapped = node_at(&rw->flow, a)->kind == NODE_SCALAR;
    const NodeId left = is_swapped ? b : a, right = is_swapped ? a : b;
    const bool is_less = (op == OP_VLT || op == OP_VLE) != is_swapped;
    const Opcode extreme = is_less ? OP_VMIN : OP_VMAX;
    if (op == OP_VLE || op == OP_VGE)
        return derive_is_extreme(rw, extreme, left, right);

    // To be below a number is to be at most the one before it, which saves the negation.
    const Node *bound = node_at(&rw->flow, right);
    if (bound->kind == NODE_SCALAR) {
        const int64_t next = bound->value.integer + (is_less ? -1 : 1);
        if (next >= INT32_MIN && next <= INT32_MAX)
            return derive_is_extreme(rw, extreme, left, add_integer(rw, DTYPE_INT32, next));
    }
    return derive_negation(rw, derive_is_extreme(rw, is_less ? OP_VMAX : OP_VMIN, left, right));
}

NodeId add_integer_sequence(Rewriter *rw)
{
    const Opcode op = rw->original.op;
    const NodeId a = rw->original.inputs[0];
    if (op == OP_VABS) {
        const NodeId negated = derive_binary(rw, OP_VMUL, a, add_integer(rw, DTYPE_INT32, -1));
        return derive_binary(rw, OP_VMAX, a, negated);
    }
    const NodeId b = rw->original.inputs[1];
    const NodeId mask = op == OP_VNE ? derive_negation(rw, derive_binary(rw, OP_VEQ, a, b))
                                     : derive_ordering(rw, op, a, b);
    return derive_bitcast(rw, mask, rw->original.dtype);
}
