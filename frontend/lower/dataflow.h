// The compiler's own version of a graph's nodes. Each rewriting pass reads one and returns another.
#pragma once

#include "frontend/graph/graph.h"

// It owns its vectors. The nodes' inputs and tunings lie in the graph's arena or the
// compilation's.
typedef struct {
    const Graph *graph; // The tensors and instances are the graph's.
    VEC(Node) nodes;
    // Each node lies in a segment, whose number never decreases along the list. The ops of one
    // segment may run in any order that their inputs allow.
    IndexVec segment_of;
    // A matrix whose entry is not 0 has that many elements from row to row in its scratch. The list
    // is empty until the nodes are final.
    IndexVec pitch_of;
} Dataflow;

static inline void dataflow_free(Dataflow *flow)
{
    VEC_FREE(&flow->nodes);
    VEC_FREE(&flow->segment_of);
    VEC_FREE(&flow->pitch_of);
}

static inline const Node *node_at(const Dataflow *flow, NodeId id)
{
    return &flow->nodes.items[id];
}

static inline uint32_t segment_at(const Dataflow *flow, NodeId id)
{
    return flow->segment_of.items[id];
}

static inline const Instance *instance_of(const Dataflow *flow, const Node *node)
{
    return &flow->graph->instances.items[node->instance];
}

// A vector op steps through these elements: its result's or, for a reduction, its input's.
static inline const Shape *node_domain(const Dataflow *flow, const Node *node)
{
    return node->kind == NODE_REDUCE ? &node_at(flow, node->inputs[0])->extent : &node->extent;
}

// Returns the domain, with a row op's axis as long as the longest of its inputs and its result.
static inline Shape node_span(const Dataflow *flow, const Node *node)
{
    Shape span = *node_domain(flow, node);
    for (uint32_t i = 0; node_is_row_op(node) && i < node->input_count; i++) {
        const Shape *input = &node_at(flow, node->inputs[i])->extent;
        if (input->rank)
            span.extent[node->axis] = max_i64(span.extent[node->axis], input->extent[node->axis]);
    }
    return span;
}

// Returns the shape that a node's scratch has room for.
static inline Shape scratch_shape(const Dataflow *flow, NodeId id)
{
    Shape shape = node_at(flow, id)->extent;
    if (id < flow->pitch_of.count && flow->pitch_of.items[id])
        shape.extent[1] = flow->pitch_of.items[id];
    return shape;
}

// Returns the node that a chain of reshapes starts from, which may be `id` itself.
static inline NodeId before_reshapes(const Dataflow *flow, NodeId id)
{
    while (node_at(flow, id)->kind == NODE_RESHAPE)
        id = node_at(flow, id)->inputs[0];
    return id;
}

// Follows views to what they show, and a cat to its first part.
static inline const Node *viewed_node(const Dataflow *flow, NodeId id)
{
    const Node *node = node_at(flow, id);
    while (node_is_view(node))
        node = node_at(flow, node->inputs[0]);
    return node;
}

// Tells whether a task of the launch makes the value, so that it is in L2 when it is loaded.
static inline bool is_computed(const Dataflow *flow, NodeId id)
{
    return node_does_work(viewed_node(flow, id));
}

// It saturates at INT64_MAX.
static inline int64_t node_bytes(const Node *node)
{
    return mul_saturating(shape_elements(&node->extent), dtype_bytes(node->dtype));
}
