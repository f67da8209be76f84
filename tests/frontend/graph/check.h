// What the builder's tests share. A body may use count(dtype, shape), a new input that holds
// 0, 1, 2, ..., and put(x), which writes x's valid part to a new output.
#pragma once

#include "tests/support/kernel.h"

#include <criterion/criterion.h>

// Fails the test unless it traces.
const Graph *graph_of(Traced *traced, const char *body);

// What the evaluator finds in the last output or inout, as "[2, 2] 0 1 2 3".
void expect_result(const char *body, const char *expected);

// The names of the nodes in order, numbers aside, as "read exp assemble".
void expect_nodes(const char *body, const char *expected);

void expect_refused(const char *body, const char *part);

bool warns(const char *body, const char *part);
