// Small kernels whose answers can be worked out by hand, and files of their inputs.
#pragma once

#include <stddef.h>

#define SMALL_MATMUL "matmul -D m=48 -D n=80 -D k=96"

// add.lua: out = x + y in fp32, on [rows, 8], with `out` declared on line 5.
void write_add_kernel(void);

// head.lua: copies the first n[0] rows of x, [4, 8], into out. n is 2 unless supplied.
void write_head_kernel(void);

// A .bin file of first, first + step, and so on, in fp32. Its folder is made if need be.
void write_ramp(const char *path, size_t count, float first, float step);

// Fails the test unless the last `count` floats of a file are such a ramp.
void expect_ramp(const char *path, size_t count, float first, float step);
