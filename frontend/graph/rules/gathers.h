// The ops that give a new value from places that indices name.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_index_select, rule_gather, rule_scatter_elements, rule_one_hot;

extern const char *const scatter_reduction_names[2];

Value builder_gather(Builder *builder, Value x, int64_t axis, Value index);

// Passes if the value can serve as indices. One that adapts becomes int32. `what` is its parameter.
bool builder_check_indices(Builder *builder, const char *what, Value *index);

// Passes if indices can choose among so many slices of x.
bool builder_check_range(Builder *builder, const Value *x, int64_t length);
