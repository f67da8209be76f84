#include "frontend/graph/rules/exactness.h"

#include "isa/analysis/rounded.h"
#include "isa/opcodes.h"

#include <math.h>

// A condition or an index only chooses. A reference that chose otherwise could be off by any
// amount, so an allowance of 1 would excuse nothing but faults.
static bool input_reaches_result(const Graph *graph, const Node *node, uint32_t input)
{
    if (node->inputs[input] == NO_INDEX || node->kind == NODE_ARGSORT ||
        node->kind == NODE_ARG_REDUCE)
        return false;
    if (node_is_indexed(node))
        return input == INDEXED_DATA ||
               (node->kind == NODE_SCATTER_ELEMENTS && input == INDEXED_UPDATES);
    if (node->kind != NODE_ELEMENTWISE)
        return true;
    if (node->in_integer_op && graph->nodes.items[node->inputs[input]].kind == NODE_SCALAR)
        return false;
    return node->op == OP_VSELECT ? input > 0 : opcode_table[node->op].form != OPERANDS_COMPARE;
}

static bool makes_fractions(const Node *node)
{
    if (node->kind == NODE_SCALAR || node->kind == NODE_FULL)
        return number_real(node->value) != trunc(number_real(node->value));
    return node->kind == NODE_ELEMENTWISE && !node->in_integer_op &&
           opcode_makes_fractions(node->op);
}

bool *graph_exact_tensors(const Graph *graph)
{
    bool *is_exact = MEM_NEW(bool, graph->tensors.count);
    bool *tensor_is_rounded = MEM_NEW(bool, graph->tensors.count);
    bool *node_is_rounded = MEM_NEW(bool, graph->nodes.count);
    for (size_t i = 0; i < graph->tensors.count; i++)
        tensor_is_rounded[i] = tensor_starts_inexact(&graph->tensors.items[i]);
    for (NodeId id = 0; id < graph->nodes.count; id++) {
        const Node *node = &graph->nodes.items[id];
        bool is_rounded =
            node_names_tensor(node) ? tensor_is_rounded[node->tensor] : makes_fractions(node);
        for (uint32_t i = 0; i < node->input_count && !is_rounded; i++)
            is_rounded = input_reaches_result(graph, node, i) && node_is_rounded[node->inputs[i]];
        node_is_rounded[id] = is_rounded;
        if (node_is_write(node)) {
            tensor_is_rounded[node->tensor] = is_rounded;
            is_exact[node->tensor] = !is_rounded;
        }
    }
    free(node_is_rounded);
    free(tensor_is_rounded);
    return is_exact;
}
