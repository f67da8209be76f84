// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include "base/tensor/saved_array.h"

// NumPy itself refuses a header of more than 10,000 bytes.
enum { NPY_HEADER_LIMIT_BYTES = 128 * 1024 };

// Describes the array of a file that has `size_bytes`, and checks that exactly its data follows the
// header. It reads no more than the first NPY_HEADER_LIMIT_BYTES.
bool npy_parse(const uint8_t *bytes, size_t size_bytes, const char *place, SavedArray *array,
               Diag *diag);

// Appends the header of a little-endian, row-major array. NumPy must have the dtype.
void npy_print_header(DType dtype, const Shape *shape, Text *out);
