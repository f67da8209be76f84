// What a kernel can learn while it is traced: the elements of integer inputs, the seed and the
// chip's figures.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_at, rule_at_within, rule_run_seed, rule_chip_figure;

// Fills a tensor that was declared with INIT_DATA and NULL data, if it is an integer input that
// the user supplied. Returns whether it did.
bool builder_init_from_supplier(Builder *builder, const Value *tensor);

// Reads one element of a node that names integers known while tracing. `user` is the op that asks.
bool builder_read_integer(Builder *builder, const char *user, NodeId id, int64_t index,
                          IntegerRead *read);

// Tells whether builder_read_integer would find the element in an input or a constant.
bool builder_integer_is_given(const Builder *builder, NodeId id, int64_t index);

// Gives text such as "block_table[2, 0] is 17".
ShortText integer_read_text(const Builder *builder, const IntegerRead *read);

// Appends to the error what `at` read last, if anything, as the likely culprit. Returns false.
bool builder_cite_last_read(const Builder *builder);
