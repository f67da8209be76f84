// What the fuzz targets share. A target reports a broken promise by asserting.
#pragma once

#include "base/tensor/tensor.h"
#include "driver/sweep/configs.h"

#include <assert.h>

// A kernel that fails to load at once.
#define NO_KERNEL "/dev/null/none.lua"

// Each target defines it.
void fuzz(const uint8_t *bytes, size_t size_bytes);

// The input as a user's text file is read; false if it is refused. The caller frees `text`.
bool input_text(const uint8_t *bytes, size_t size_bytes, Text *text);

// The input as a file in memory, for readers that take a path.
typedef struct {
    int descriptor;
    ShortText path;
} InputFile;

InputFile input_file_open(const uint8_t *bytes, size_t size_bytes);
void input_file_close(const InputFile *file);

// Reads the input as a file of configurations, and visits them unless it is refused.
void input_configs(const uint8_t *bytes, size_t size_bytes, void (*visit)(const Configs *));

// An array's shape, if a tensor can have it: no tensor is empty or has no axes.
static inline Shape tensor_shape_near(const Shape *shape)
{
    return shape_elements(shape) && shape->rank ? *shape : (Shape){1, {1}};
}

// Returns `ok`, having asserted that a call leaves a message if and only if it fails.
bool succeeded(bool ok, const Diag *diag);

// Likewise for a reader, whose refusal must also be status 2 and start with the file's path.
bool accepted(bool ok, const Diag *diag, const char *path);
