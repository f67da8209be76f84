// What the builder, the evaluator and the compiler must agree on about nodes driven by indices.
#pragma once

#include "frontend/graph/graph.h"

// A shape seen as [outer, length, inner], where `length` is that of one of its axes.
typedef struct {
    int64_t outer, length, inner;
} AxisSplit;

AxisSplit split_at_axis(const Shape *shape, int32_t axis);

// Returns the shape in which a NODE_INDEXED_STORE sees its tensor, split at the indexed axis.
AxisSplit indexed_store_range(const Graph *graph, const Node *store);

// Describes node `id`, which holds indices, as the kernel's author knows it: a view of a tensor is
// named after that tensor.
IndexName index_name_of(const Node *nodes, NodeId id);
