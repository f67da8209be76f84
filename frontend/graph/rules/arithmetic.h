// The vector ops that are one instruction each: generated values, elementwise ops with
// broadcasting, casts and reductions.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_full, rule_unary, rule_binary, rule_negate, rule_where, rule_cast, rule_reduce;

Value builder_full(Builder *builder, const Shape *shape, Number value, DType dtype);
Value builder_binary(Builder *builder, Opcode op, Value a, Value b);
Value builder_where(Builder *builder, Value condition, Value a, Value b);

// The vector unit compares only floats and int32, so other integers are first cast to this. It is
// exact up to 16 bits; wider ones can only be compared with 0.
DType dtype_for_comparing(DType dtype);

// This mode truncates from float to integer, and otherwise rounds to even.
#define ROUND_DEFAULT ROUND_COUNT
Value builder_cast(Builder *builder, Value x, DType dtype, Rounding rounding, bool saturate);

// Gives x in `dtype`, if it adapts and that dtype can stand for it, and otherwise x as it is.
Value builder_adapt(Builder *builder, Value x, DType dtype);

// Gives x's bits as a dtype of equal size. It takes no instruction.
Value builder_retype(Builder *builder, Value x, DType dtype);

// Completes `node`, which has its op, dtype and input count, with no check of dtypes. Numbers
// become `number_dtype`.
Value builder_elementwise(Builder *builder, Node node, const Value *operands, DType number_dtype);

// Checks that the operands broadcast, and makes each that is no number one node, of the result's
// rank and cut to what the result uses. However many ops then use it, it is loaded once.
bool builder_align_operands(Builder *builder, Value *operands, uint32_t count);

// An integer dtype must hold the number exactly.
bool builder_round_number(Builder *builder, const char *op, Number number, DType dtype,
                          Number *rounded);

// Adds a NODE_SCALAR of `number` rounded to `dtype`.
NodeId builder_scalar(Builder *builder, const char *op, Number number, DType dtype);
