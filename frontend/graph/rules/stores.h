// Writes a value into a box of a tensor, and holds what all the ops that change a tensor share.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_assemble;

// `offsets` may be NULL.
bool builder_assemble(Builder *builder, Value x, const Shape *offsets, Value dest, bool atomic_add);

// Passes if `dest` is a tensor that may be written, and has x's dtype.
bool builder_check_store(Builder *builder, const char *op, const Value *x, const Value *dest);

// Appends a node that changes its tensor.
bool builder_add_store(Builder *builder, const Node *node);
