// Takes in elements that lie outside a value's valid part.
#pragma once

#include "frontend/graph/rules/state.h"

// Checks a valid that a call states for a result of `shape`. Where undefined elements are allowed,
// it is clamped to the shape instead.
bool builder_read_valid(Builder *builder, const Shape *shape, const Shape *stated, Shape *valid);

// Gives x with a stated valid part, or as it is if that is NULL. What it gains is undefined, or an
// error where that is not allowed.
Value builder_with_valid(Builder *builder, Value x, const Shape *stated);

// Gives x with the elements of `filler`, a wholly valid value of its shape, in place of its
// padding.
Value builder_backed_by(Builder *builder, const Value *x, const Value *filler);

// Gives a view whose offsets and valid may be anything. Past x's valid part it holds what the
// device would load: the elements of the tensor that x is a view of, and otherwise undefined ones.
// The lists have x's rank, and `valid` may be NULL.
Value builder_unchecked_view(Builder *builder, const Value *x, const Shape *shape,
                             const Shape *offsets, const Shape *valid);
