#include "frontend/graph/rules/nodes.h"

#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/loops.h"
#include "frontend/graph/rules/pypto.h"
#include "frontend/graph/rules/sticky.h"

// The list of nodes grows by doubling. The rest is rounded from the peak memory of whole runs.
enum { HOST_BYTES_PER_NODE = 2 * sizeof(Node) + 200 };

NodeId builder_add_node(Builder *builder, const Node *node)
{
    Graph *graph = builder->graph;
    if (graph->nodes.count == MAX_GRAPH_NODES)
        BUILDER_FAIL(builder,
                     "the kernel has passed the limit of %d ops; give each loop iteration more "
                     "work, and let tiles divide it",
                     MAX_GRAPH_NODES);
    memory_budget_allows(&builder->budget, (int64_t)graph->nodes.count * HOST_BYTES_PER_NODE,
                         builder->site, "a kernel of so many ops",
                         "give each loop iteration more work, and let tiles divide it",
                         builder->diag);
    if (!builder_ok(builder))
        return NO_INDEX;
    VEC_PUSH(&graph->nodes, *node);
    Node *added = &VEC_LAST(&graph->nodes);
    if (node->input_count)
        added->inputs = arena_copy(&graph->arena, node->inputs, node->input_count, sizeof(NodeId));
    added->site = builder->site;
    if (builder->pypto.is_followed)
        tune_as_pypto(builder, added);
    else
        added->tuning = builder_tuning(builder);
    added->instance = builder_instance(builder, node_is_op(node));
    return (NodeId)(graph->nodes.count - 1);
}

Value builder_emit(Builder *builder, const Node *node, const Shape *shape)
{
    Value value = {
        .kind = VALUE_NODE,
        .dtype = node->dtype,
        .shape = *shape,
        .valid = node->extent,
        .node = NO_INDEX,
        .tensor = NO_INDEX,
    };
    if (builder_check_shape(builder, builder->op->name, shape) && !value_is_empty(&value))
        value.node = builder_add_node(builder, node);
    return builder_ok(builder) ? value : NO_VALUE;
}

NodeId builder_take_box(Builder *builder, const Value *x, const Shape *extent, const Shape *offsets)
{
    if (!builder_ok(builder) || shape_elements(extent) == 0)
        return NO_INDEX;
    if (x->kind == VALUE_NODE && shape_equal(extent, &x->valid))
        return x->node;
    Node node = {.kind = NODE_READ,
                 .dtype = x->dtype,
                 .extent = *extent,
                 .tensor = x->tensor,
                 .alias = x->alias};
    if (x->kind == VALUE_NODE) {
        node.kind = NODE_VIEW;
        node.input_count = 1;
        node.inputs = &x->node;
    }
    if (offsets)
        memcpy(node.offset, offsets->extent, (size_t)extent->rank * sizeof *node.offset);
    return builder_add_node(builder, &node);
}
