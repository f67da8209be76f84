// Small kernels whose int32 output `y` can be worked out by hand.
#pragma once

#include "tests/support/cli.h"

// Writes k.lua, of which the first line of `body` is line 2. The body may use `x`, an int32 input
// of [3, 4] that holds 1 to 12, and `store(v)`, which makes y of v's valid part.
void write_small(const char *body);

// Runs it with --check, and compares y's elements, separated by spaces. Returns standard error.
const char *expect_y(const char *body, const char *elements);
