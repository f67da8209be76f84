// A reshape keeps the row-major order of the static shape, and must find the valid box again. An
// alias is a reshape that remains a tensor, and so can be written.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_reshape, rule_alias;

// One extent may be -1, and `valid` may be NULL.
Value builder_reshape(Builder *builder, Value x, const Shape *shape, const Shape *valid);
