// Shapes, and how a tensor's elements lie in device memory.
#pragma once

#include "base/tensor/dtype.h"
#include "base/tensor/number.h"

enum {
    MAX_RANK = 6,
    BLOCK_BYTES = 32,  // the width of an NZ strip, and the unit of the on-chip buffers
    FRACTAL_ROWS = 16, // rows of a strip in one fractal
};

// Extents past `rank` are 0.
typedef struct {
    int32_t rank;
    int64_t extent[MAX_RANK];
} Shape;

typedef enum {
    LAYOUT_ND,    // row-major
    LAYOUT_NZ,    // the last two axes are a matrix, stored in strips BLOCK_BYTES wide
    LAYOUT_PA_NZ, // [blocks, rows, ..., features]: each block is one NZ matrix of `rows` rows
    LAYOUT_COUNT
} Layout;

extern const char *const layout_names[LAYOUT_COUNT];

typedef struct {
    DType dtype;
    Layout layout;
    Shape shape;
} TensorType;

// The length of the last axis, which there must be.
static inline int64_t shape_cols(const Shape *shape)
{
    return shape->extent[shape->rank - 1];
}

// Saturates at INT64_MAX.
int64_t shape_elements(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
ShortText shape_text(const Shape *shape); // [4, 128]

// The position of a row-major index along each axis, and its text: [2, 17].
Shape shape_position(const Shape *shape, int64_t index);
ShortText shape_position_text(const Shape *shape, int64_t index);

// An NZ or PA_NZ tensor seen as [matrices, rows, cols], and the strides of its storage.
typedef struct {
    int64_t matrices, rows, cols;
    int64_t strip_cols, strip_bytes, matrix_bytes;
} NzGeometry;

NzGeometry nz_geometry(const TensorType *type);

// Storage size, padding included. Saturates at INT64_MAX.
int64_t tensor_bytes(const TensorType *type);

// Where the element with this row-major index is stored.
int64_t tensor_offset_bytes(const TensorType *type, int64_t index);

// A tensor's contents in device order. It owns `bytes`, which come from host_tensor_alloc.
typedef struct {
    TensorType type;
    uint8_t *bytes;
} HostTensor;

// Zero-filled.
bool host_tensor_alloc(HostTensor *tensor, const TensorType *type, Diag *diag);
void host_tensor_free(HostTensor *tensor);

// How a tensor is filled when no file supplies it.
typedef enum { INIT_CONSTANT, INIT_UNIFORM, INIT_NORMAL, INIT_DATA } InitKind;

// Zero-initialised, it gives zeros.
typedef struct {
    InitKind kind;
    Number value;     // INIT_CONSTANT
    Number low, high; // INIT_UNIFORM; integers include both ends
    double sigma;     // INIT_NORMAL
    const void *data; // INIT_DATA: every element, row-major, in the tensor's dtype; borrowed
    bool is_withheld; // The kernel has data for it, which a run without values did not ask for.
} InitRecipe;
