#include "frontend/graph/graph.h"

#include "frontend/graph/ops.h"

void graph_free(Graph *graph)
{
    if (!graph)
        return;
    VEC_FREE(&graph->tensors);
    VEC_FREE(&graph->nodes);
    VEC_FREE(&graph->instances);
    arena_free(&graph->arena);
    free(graph);
}

const char *node_name(const Node *node)
{
    static const char *const names[NODE_KIND_COUNT] = {
        [NODE_READ] = "read",           [NODE_VIEW] = "view",       [NODE_RESHAPE] = "reshape",
        [NODE_EXPAND] = "expand",       [NODE_CAT] = "cat",         [NODE_SCALAR] = "number",
        [NODE_FULL] = "full",           [NODE_ARANGE] = "arange",   [NODE_MATMUL] = "matmul",
        [NODE_TRANSPOSE] = "transpose", [NODE_SCATTER] = "scatter", [NODE_ASSEMBLE] = "assemble",
    };
    return names[node->kind] ? names[node->kind] : op_table[node->op].name;
}

// Storing a product is FixPipe's work; any other store passes through a vector core.
static bool needs_vector_core(const Graph *graph, const Node *node)
{
    if (node->kind == NODE_ASSEMBLE)
        return graph->nodes.items[node->inputs[0]].kind != NODE_MATMUL;
    return !node_only_names(node) && node->kind != NODE_SCALAR && node->kind != NODE_MATMUL;
}

GraphLabels graph_labels(const Graph *graph)
{
    GraphLabels labels = {0};
    Map index_of = {0};
    VEC_EACH (node, &graph->nodes) {
        const bool is_matmul = node->kind == NODE_MATMUL;
        if (!is_matmul && !needs_vector_core(graph, node))
            continue;
        const char *name = node->tuning->label;
        uint32_t *index = map_entry(&index_of, name, strlen(name) + 1);
        if (*index == NO_INDEX) {
            *index = (uint32_t)labels.count;
            VEC_PUSH(&labels, (GraphLabel){.name = name});
        }
        labels.items[*index].has_matmul |= is_matmul;
        labels.items[*index].has_vector_op |= !is_matmul;
    }
    map_free(&index_of);
    return labels;
}
