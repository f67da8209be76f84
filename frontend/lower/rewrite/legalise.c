#include "frontend/lower/rewrite/legalise.h"

#include "frontend/lower/layout/matrices.h"
#include "frontend/lower/rewrite/indexed.h"
#include "frontend/lower/rewrite/integers.h"

// The vector unit has no bf16 arithmetic, and sums are kept in fp32.
static bool needs_widening(const Dataflow *flow, const Node *node)
{
    if ((node->kind != NODE_ELEMENTWISE && node->kind != NODE_REDUCE) || node->op == OP_VCAST ||
        node->op == OP_VSELECT || node->op == OP_VCOPY)
        return false;
    const DType dtype = node_at(flow, node->inputs[0])->dtype;
    return dtype == DTYPE_BF16 || (dtype == DTYPE_FP16 && node->op == OP_VSUM);
}

static NodeId add_cast(Rewriter *rw, NodeId input, DType dtype)
{
    const Node cast = derived_cast(rw, &input, dtype);
    return add_node(rw, &cast);
}

static NodeId add_widened(Rewriter *rw)
{
    Node wide = rw->original;
    NodeId inputs[MAX_SOURCES];
    for (uint32_t i = 0; i < wide.input_count; i++) {
        const Node *input = node_at(&rw->flow, wide.inputs[i]);
        if (i > 0 && wide.inputs[i] == wide.inputs[0])
            inputs[i] = inputs[0];
        else if (input->kind == NODE_SCALAR)
            inputs[i] = add_scalar(rw, DTYPE_FP32, input->value);
        else
            inputs[i] = add_cast(rw, wide.inputs[i], DTYPE_FP32);
    }
    wide.inputs = inputs;
    if (!dtype_is_float(wide.dtype))
        return add_node(rw, &wide);
    wide.dtype = DTYPE_FP32;
    return add_cast(rw, add_node(rw, &wide), rw->original.dtype);
}

static NodeId add_loadable_product(Rewriter *rw)
{
    Node product = rw->original;
    NodeId inputs[MATMUL_INPUTS];
    for (uint32_t i = 0; i < MATMUL_INPUTS; i++) {
        inputs[i] = product.inputs[i];
        if (product_loads_input(&rw->flow, &product, i) &&
            !cube_can_load(&rw->flow, inputs[i], i == MATMUL_A || i == MATMUL_B))
            inputs[i] = add_copy(rw, inputs[i]);
    }
    product.inputs = inputs;
    return add_node(rw, &product);
}

static NodeId add_legal(Rewriter *rw, const Target *target)
{
    if (node_is_indexed(&rw->original))
        return add_legal_indexed(rw, target);
    if (rw->original.kind == NODE_MATMUL)
        return add_loadable_product(rw);
    if (is_missing_integer_op(&rw->flow, &rw->original))
        return add_integer_sequence(rw);
    return needs_widening(&rw->flow, &rw->original) ? add_widened(rw) : add_node(rw, &rw->original);
}

Dataflow legalise(const Target *target, const Dataflow *flow, Arena *arena)
{
    Rewriter rw = rewriter_of(flow, arena);
    while (rewriter_next(&rw))
        rewriter_replace(&rw, add_legal(&rw, target));
    return rewriter_finish(&rw);
}
