// The ops that rearrange elements: view, transpose, cat and expand.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_view, rule_transpose, rule_cat, rule_expand;

// `offsets` and `valid` may be NULL.
Value builder_view(Builder *builder, Value x, const Shape *shape, const Shape *offsets,
                   const Shape *valid);
Value builder_transpose(Builder *builder, Value x, int64_t axis, int64_t other_axis);
Value builder_cat(Builder *builder, const Value *parts, size_t count, int64_t axis);
Value builder_expand(Builder *builder, Value x, const Shape *shape);

// Gives the node for the leading `extent` of x, which lies within its valid part, or NO_INDEX if
// that is empty. A tensor is read now.
NodeId builder_take(Builder *builder, const Value *x, const Shape *extent);

// Gives x's valid elements as a node of another extent with equally many.
NodeId builder_take_as(Builder *builder, const Value *x, const Shape *extent);

// Gives a value that names elements of x through `node`.
Value builder_seen_as(const Builder *builder, const Value *x, NodeId node, const Shape *shape,
                      const Shape *valid);

// Gives x as it is now, with leading axes of length 1 added to make `rank`.
Value builder_with_rank(Builder *builder, Value x, int32_t rank);
