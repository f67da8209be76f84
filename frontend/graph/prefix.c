#include "frontend/graph/prefix.h"

typedef struct {
    const Graph *graph;
    bool *keeps_node;
    bool *is_live;      // What the tensor holds at this point of the walk backwards will be read.
    bool *reads_tensor; // It was live at some point.
} Needs;

static bool needs_stretch(const Needs *needs, NodeId first, NodeId end)
{
    for (NodeId id = first; id < end; id++) {
        const Node *node = &needs->graph->nodes.items[id];
        if (needs->keeps_node[id] || (node_is_write(node) && needs->is_live[node->tensor]))
            return true;
    }
    return false;
}

static void keep_stretch(const Needs *needs, NodeId first, NodeId end)
{
    for (NodeId id = end; id-- > first;) {
        const Node *node = &needs->graph->nodes.items[id];
        needs->keeps_node[id] |= node_is_write(node);
        if (!needs->keeps_node[id])
            continue;
        // An atomic add reads its tensor too, and must find workspace written.
        if (node_names_tensor(node) && (!node_is_write(node) || node->atomic_add))
            needs->reads_tensor[node->tensor] = needs->is_live[node->tensor] = true;
        else if (node->kind == NODE_ASSEMBLE &&
                 shape_equal(&node->extent, node_tensor_shape(needs->graph, node)))
            needs->is_live[node->tensor] = false;
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                needs->keeps_node[node->inputs[i]] = true;
    }
}

static void copy_nodes(const Needs *needs, NodeId end, Graph *prefix)
{
    NodeId *new_id = MEM_NEW(NodeId, end);
    for (NodeId id = 0; id < end; id++) {
        if (!needs->keeps_node[id])
            continue;
        Node node = needs->graph->nodes.items[id];
        NodeId *inputs = ARENA_NEW(&prefix->arena, NodeId, node.input_count);
        for (uint32_t i = 0; i < node.input_count; i++)
            inputs[i] = node.inputs[i] == NO_INDEX ? NO_INDEX : new_id[node.inputs[i]];
        node.inputs = inputs;
        new_id[id] = (NodeId)prefix->nodes.count;
        VEC_PUSH(&prefix->nodes, node);
    }
    free(new_id);
}

Graph *graph_prefix(const Graph *graph, uint32_t tensor, const IndexVec *barriers)
{
    const NodeId end = VEC_LAST(barriers);
    const Needs needs = {graph, MEM_NEW(bool, end), MEM_NEW(bool, graph->tensors.count),
                         MEM_NEW(bool, graph->tensors.count)};
    needs.reads_tensor[tensor] = needs.is_live[tensor] = true;
    for (size_t i = barriers->count; i-- > 0;) {
        const NodeId first = i ? barriers->items[i - 1] : 0;
        if (needs_stretch(&needs, first, barriers->items[i]))
            keep_stretch(&needs, first, barriers->items[i]);
    }

    Graph *prefix = MEM_NEW(Graph, 1);
    prefix->name = graph->name;
    prefix->allows_undefined = graph->allows_undefined;
    VEC_EACH (instance, &graph->instances)
        VEC_PUSH(&prefix->instances, *instance);
    for (size_t i = 0; i < graph->tensors.count; i++) {
        VEC_PUSH(&prefix->tensors, graph->tensors.items[i]);
        if (!needs.reads_tensor[i]) // A program would copy its data.
            VEC_LAST(&prefix->tensors).init = (InitRecipe){0};
    }
    copy_nodes(&needs, end, prefix);
    free(needs.keeps_node);
    free(needs.is_live);
    free(needs.reads_tensor);
    return prefix;
}
