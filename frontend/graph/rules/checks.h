// The checks and the wording that the rules share. A check that fails records an error.
#pragma once

#include "frontend/graph/rules/state.h"

// Gives a notice at the current site, once for each kind.
void builder_warn(Builder *builder, Warning kind, const char *format, ...) PRINTF_LIKE(3, 4);

// Passes if there is no error yet and `x` is a tensor or an op's result.
bool builder_check_operand(Builder *builder, const char *op, const Value *x);
bool builder_check_shape(Builder *builder, const char *op, const Shape *shape);

// An axis may be negative, and then counts from the end.
bool builder_check_axis(Builder *builder, const char *op, const Value *x, int64_t axis,
                        int32_t *found);

// Holds x to the dtypes in the row of the op that was called.
bool builder_check_dtype(Builder *builder, const Value *x);

bool builder_check_same_dtype(Builder *builder, const Value *a, const Value *b);

// The name of a tensor or a probe becomes a file's, under --inputs and --outputs.
bool builder_check_name(Builder *builder, const char *what, const char *name);

// Gives value_type_text, after the name of a tensor.
ShortText value_text(const Builder *builder, const Value *x);
