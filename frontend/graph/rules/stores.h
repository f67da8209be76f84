// The ops that change a tensor: assemble and scatter.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_assemble, rule_scatter;

// `offsets` may be NULL.
bool builder_assemble(Builder *builder, Value x, const Shape *offsets, Value dest, bool atomic_add);
