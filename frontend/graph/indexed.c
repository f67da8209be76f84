#include "frontend/graph/indexed.h"

AxisSplit split_at_axis(const Shape *shape, int32_t axis)
{
    AxisSplit split = {1, shape->extent[axis], 1};
    for (int32_t other = 0; other < shape->rank; other++)
        if (other != axis)
            *(other < axis ? &split.outer : &split.inner) *= shape->extent[other];
    return split;
}

AxisSplit indexed_store_range(const Graph *graph, const Node *store)
{
    AxisSplit split = split_at_axis(&store->extent, store->indexed_axis);
    split.length = shape_elements(&graph->tensors.items[store->tensor].type.shape) /
                   (split.outer * split.inner);
    return split;
}

static const Node *skip_copies(const Node *nodes, const Node *node, bool reshapes_too)
{
    while (node->kind == NODE_COPY || (reshapes_too && node->kind == NODE_RESHAPE))
        node = &nodes[node->inputs[0]];
    return node;
}

IndexName index_name_of(const Node *nodes, NodeId id)
{
    const Node *node = skip_copies(nodes, &nodes[id], true);
    if (node->kind != NODE_VIEW && node->kind != NODE_READ)
        return (IndexName){.tensor = NO_INDEX, .box = nodes[id].extent};
    IndexName name = {.tensor = NO_INDEX, .box = node->extent};
    while (node->kind == NODE_VIEW || node->kind == NODE_READ) {
        for (int32_t axis = 0; axis < name.box.rank; axis++)
            name.offset[axis] += node->offset[axis];
        if (node->kind == NODE_READ) {
            name.tensor = node->tensor;
            break;
        }
        node = skip_copies(nodes, &nodes[node->inputs[0]], false);
    }
    return name;
}
