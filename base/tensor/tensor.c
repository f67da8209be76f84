#include "base/tensor/tensor.h"

#include "base/arith.h"
#include "base/host.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

const char *const layout_names[LAYOUT_COUNT] = {
    [LAYOUT_ND] = "nd",
    [LAYOUT_NZ] = "nz",
    [LAYOUT_PA_NZ] = "pa_nz",
};

static int64_t product(const Shape *shape, int32_t first, int32_t end)
{
    int64_t elements = 1;
    for (int32_t axis = first; axis < end; axis++)
        elements = mul_saturating(elements, shape->extent[axis]);
    return elements;
}

int64_t shape_elements(const Shape *shape)
{
    return product(shape, 0, shape->rank);
}

bool shape_equal(const Shape *a, const Shape *b)
{
    return a->rank == b->rank &&
           memcmp(a->extent, b->extent, (size_t)a->rank * sizeof *a->extent) == 0;
}

ShortText shape_text(const Shape *shape)
{
    ShortText out = {"["};
    size_t used = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape->extent[axis]);
    out.text[used] = ']';
    return out;
}

Shape shape_position(const Shape *shape, int64_t index)
{
    Shape position = {.rank = shape->rank};
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        position.extent[axis] = index % shape->extent[axis];
        index /= shape->extent[axis];
    }
    return position;
}

ShortText shape_position_text(const Shape *shape, int64_t index)
{
    const Shape position = shape_position(shape, index);
    return shape_text(&position);
}

NzGeometry nz_geometry(const TensorType *type)
{
    const Shape *shape = &type->shape;
    assert(type->layout != LAYOUT_ND && shape->rank >= 2);
    const int32_t row_axis = type->layout == LAYOUT_PA_NZ && shape->rank > 2 ? 1 : shape->rank - 2;
    NzGeometry nz = {
        .matrices = product(shape, 0, row_axis),
        .rows = shape->extent[row_axis],
        .cols = product(shape, row_axis + 1, shape->rank),
        .strip_cols = BLOCK_BYTES / dtype_bytes(type->dtype),
    };
    // A cache block is addressed by slot, so its rows are not padded.
    nz.strip_bytes =
        type->layout == LAYOUT_PA_NZ
            ? mul_saturating(nz.rows, BLOCK_BYTES)
            : mul_saturating(ceil_div(nz.rows, FRACTAL_ROWS), (int64_t)FRACTAL_ROWS * BLOCK_BYTES);
    nz.matrix_bytes = mul_saturating(ceil_div(nz.cols, nz.strip_cols), nz.strip_bytes);
    return nz;
}

int64_t tensor_bytes(const TensorType *type)
{
    if (type->layout == LAYOUT_ND)
        return mul_saturating(shape_elements(&type->shape), dtype_bytes(type->dtype));
    const NzGeometry nz = nz_geometry(type);
    return mul_saturating(nz.matrices, nz.matrix_bytes);
}

int64_t tensor_offset_bytes(const TensorType *type, int64_t index)
{
    const int64_t element_bytes = dtype_bytes(type->dtype);
    if (type->layout == LAYOUT_ND)
        return index * element_bytes;
    const NzGeometry nz = nz_geometry(type);
    const int64_t col = index % nz.cols, row = index / nz.cols % nz.rows;
    return index / nz.cols / nz.rows * nz.matrix_bytes + col / nz.strip_cols * nz.strip_bytes +
           row * BLOCK_BYTES + col % nz.strip_cols * element_bytes;
}

bool host_tensor_alloc(HostTensor *tensor, const TensorType *type, Diag *diag)
{
    const int64_t size_bytes = tensor_bytes(type);
    *tensor = (HostTensor){*type, host_alloc_bulk(size_bytes)};
    return tensor->bytes || diag_invalid(diag, NO_SITE,
                                         "the host has no room for a tensor of %" PRId64
                                         " bytes; --timing-only needs no tensor data",
                                         size_bytes);
}

void host_tensor_free(HostTensor *tensor)
{
    host_free_bulk(tensor->bytes);
    tensor->bytes = NULL;
}
