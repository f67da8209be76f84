// Adds nodes to the graph.
#pragma once

#include "frontend/graph/rules/state.h"

// Appends `node`, copying its inputs and giving it its site, tuning and instance. Returns NO_INDEX
// on an error.
NodeId builder_add_node(Builder *builder, const Node *node);

// Gives a value of this static shape, whose valid part is the node's extent. If that is empty, the
// node is dropped, and its inputs may be anything.
Value builder_emit(Builder *builder, const Node *node, const Shape *shape);

// Gives the node for a box within x's valid part, or NO_INDEX if the box is empty. A tensor is read
// now. `offsets` may be NULL.
NodeId builder_take_box(Builder *builder, const Value *x, const Shape *extent,
                        const Shape *offsets);
