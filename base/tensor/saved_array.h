// An array as a file holds it, and the rules by which it becomes a tensor. Every format but .bin
// goes through here, so that they all convert alike.
#pragma once

#include "base/tensor/tensor.h"

// An element's type in a file. Files also have float64, which no tensor has.
typedef struct {
    Encoding encoding;
    int64_t bytes;
    bool is_bf16;
} ItemType;

#define FLOAT64_ITEM ((ItemType){ENCODING_FLOAT, sizeof(double), false})

ItemType item_type_of(DType dtype);

// As NumPy spells it: float16, uint8, bool.
ShortText item_type_text(ItemType item);

typedef struct {
    ItemType item;
    bool big_endian, column_major;
    Shape shape;
    const uint8_t *data; // borrowed
} SavedArray;

// Saturates at INT64_MAX.
int64_t saved_array_bytes(const SavedArray *array);

// Axes of length 1 do not count.
bool saved_array_has_shape(const SavedArray *array, const Shape *shape);

// Whether the array's type and shape suit a tensor of `type`. It reads no data. `place` starts
// each message.
bool saved_array_check(const SavedArray *array, const char *place, const TensorType *type,
                       Diag *diag);

// Checks the array, then allocates `tensor` as `type` and fills it. Gives a notice if a value was
// rounded, or if integers were taken as bit patterns. On failure nothing is left allocated.
bool saved_array_read(const SavedArray *array, const char *place, const TensorType *type,
                      HostTensor *tensor, Diag *diag);
