#include "frontend/graph/rules/tolerances.h"

#include "frontend/graph/rules/exactness.h"

typedef enum { PRECISION_FP32, PRECISION_FP16, PRECISION_BF16, PRECISION_COUNT } Precision;

static Precision coarser(Precision a, Precision b)
{
    return a > b ? a : b;
}

static Precision precision_of(DType dtype)
{
    if (dtype == DTYPE_BF16)
        return PRECISION_BF16;
    return dtype == DTYPE_FP16 ? PRECISION_FP16 : PRECISION_FP32;
}

// Gives the rounding that the node itself adds. Moving exact inputs adds none.
static Precision own_precision(const Graph *graph, const Node *node)
{
    if (node->kind == NODE_MATMUL && node->inputs[MATMUL_SCALE] != NO_INDEX)
        return coarser(precision_of(node->dtype), PRECISION_FP16); // the scale keeps ten bits
    if (node->kind == NODE_ELEMENTWISE && node->op == OP_VCAST && dtype_is_quantised(node->dtype) &&
        dtype_is_float(graph->nodes.items[node->inputs[0]].dtype))
        return PRECISION_BF16; // quantised: about as many bits
    if (node->kind == NODE_ELEMENTWISE && node->op == OP_VCAST &&
        dtype_bytes(graph->nodes.items[node->inputs[0]].dtype) == 1)
        return PRECISION_FP32; // every float type holds a byte exactly
    const bool rounds = node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE ||
                        node->kind == NODE_MATMUL || node->kind == NODE_SCAN ||
                        node->kind == NODE_PROD;
    return rounds ? precision_of(node->dtype) : PRECISION_FP32;
}

static void find_precisions(const Graph *graph, Precision *of_tensor)
{
    Precision *of_node = MEM_NEW(Precision, graph->nodes.count);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = &graph->nodes.items[id];
        Precision precision =
            node->kind == NODE_READ ? of_tensor[node->tensor] : own_precision(graph, node);
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                precision = coarser(precision, of_node[node->inputs[i]]);
        if (node_is_write(node))
            of_tensor[node->tensor] = coarser(of_tensor[node->tensor], precision);
        of_node[id] = precision;
    }
    free(of_node);
}

static void fill_unstated(Tensor *tensor, const TensorState *state, Precision precision,
                          bool is_exact)
{
    static const DType dtypes[PRECISION_COUNT] = {DTYPE_FP32, DTYPE_FP16, DTYPE_BF16};
    const DType own = tensor->type.dtype;
    const DType narrowest = dtypes[coarser(precision, precision_of(own))];
    Tolerance *tolerance = &tensor->tolerance;
    if (state->adopted || tolerance->elementwise)
        return;
    if (!state->has_eps && !state->has_tol) {
        *tolerance = tolerance_default(dtype_is_float(own) ? narrowest : own);
        if (is_exact && tolerance->only_where_rounded)
            *tolerance = (Tolerance){.elementwise = true};
        return;
    }
    const Tolerance fallback = tolerance_default(narrowest);
    tolerance->eps = state->has_eps ? tolerance->eps : fallback.eps;
    tolerance->tol = state->has_tol ? tolerance->tol : fallback.tol;
}

void builder_settle_tolerances(Builder *builder)
{
    Graph *graph = builder->graph;
    Precision *precisions = MEM_NEW(Precision, graph->tensors.count);
    find_precisions(graph, precisions);
    bool *is_exact = graph_exact_tensors(graph);
    for (size_t i = 0; i < graph->tensors.count; i++) {
        Tensor *tensor = &graph->tensors.items[i];
        if (tensor->role != ROLE_OUTPUT && tensor->role != ROLE_INOUT)
            continue;
        fill_unstated(tensor, &builder->tensors.items[i], precisions[i], is_exact[i]);
        VEC_EACH (override, &builder->overrides)
            if (override->kind == OVERRIDE_TOLERANCE && text_equal(override->target, tensor->name))
                override_tolerance(&tensor->tolerance, override->tolerance);
    }
    free(is_exact);
    free(precisions);
}
