// The contents of an input, held in the memory of the program that uses the library.
#pragma once

#include "isa/program.h"

// Its elements are in row-major order. It borrows all that it points to.
typedef struct {
    const char *tensor;
    const void *data;

    // Raw bytes have only a size. An array has a dtype, in our spelling or NumPy's, and a shape.
    size_t size_bytes;
    const char *dtype;
    Shape shape;

    bool is_lent; // A run may read it where it lies, and then keeps no copy.

    // A buffer of a sequence may be longer than its tensor, or be there only to be written.
    bool is_buffer;

    // On a shared device, this allocation of the host's holds the data; or it is NULL.
    const void *block;
    size_t block_bytes;
} Binding;

// Gives the size of a tensor on the host, where no layout pads it.
static inline size_t row_major_bytes(const TensorType *type)
{
    return (size_t)mul_saturating(shape_elements(&type->shape), dtype_bytes(type->dtype));
}

// Tells whether the binding suits the tensor: in size, or in dtype and shape.
bool binding_check(const Binding *binding, const Tensor *tensor, Diag *diag);

// Checks it, then allocates `contents` and fills them.
bool binding_read(const Binding *binding, const Tensor *tensor, HostTensor *contents, Diag *diag);

// Tells whether a binding that passed its check holds the very bytes that the device would, and may
// stand in for them.
bool binding_serves_in_place(const Binding *binding, const Tensor *tensor);

ShortText binding_hash(const Binding *binding);
