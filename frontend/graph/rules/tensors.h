// Declares tensors: their types, their contents and their stated tolerances.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_input, rule_output, rule_inout, rule_argument, rule_workspace, rule_constant;

typedef struct {
    const char *name; // NULL for workspace and constants
    Role role;
    TensorType type;
    CachePolicy cache;
    const InitRecipe *init; // may be NULL; INIT_DATA is copied
    const Call *tolerances; // whose eps, tol, rtol and atol apply, if its op has them
} TensorSpec;

Value builder_tensor(Builder *builder, const TensorSpec *spec);

// Sets one element, by row-major index, of a tensor declared with INIT_DATA and NULL data.
bool builder_init_data(Builder *builder, const Value *tensor, int64_t index, Number element);

// Adds a copy of a hand-scheduled program's tensor. Declaring it again gives the same one.
Value builder_adopt_tensor(Builder *builder, const Tensor *tensor);

// Gives tensor `index` of the graph.
Value builder_tensor_value(const Builder *builder, uint32_t index);

// Gives room for a tensor's every element, which the graph owns, or NULL past the limit.
void *builder_alloc_table(Builder *builder, const Tensor *tensor);

// Makes an input of each argument that was never written.
void builder_settle_arguments(Builder *builder);
