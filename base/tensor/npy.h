// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include "base/tensor/tensor.h"

typedef struct {
    char kind; // NumPy's letter: 'f' float, 'i' signed, 'u' unsigned, 'b' boolean
    int64_t item_bytes;
    bool big_endian, fortran_order;
    Shape shape;
    size_t data_offset_bytes;
} NpyHeader;

// Also checks that exactly the promised data follows.
bool npy_parse_header(const uint8_t *bytes, size_t size_bytes, const char *path, NpyHeader *header,
                      Diag *diag);

// Appends the header of a little-endian, row-major array.
void npy_print_header(const NpyHeader *header, Text *out);

// As NumPy spells it: float16, uint8, bool.
ShortText npy_type_text(const NpyHeader *header);
