// A .npy file, offered to tensors of its own shape in every dtype and layout.
#include "base/tensor/npy.h"
#include "base/tensor/tensor_file.h"
#include "tests/fuzz/harness.h"

static void import(const uint8_t *bytes, size_t size_bytes, const TensorType *type)
{
    Diag diag = {0};
    HostTensor tensor = {0};
    if (accepted(tensor_from_npy(bytes, size_bytes, "input", type, &tensor, &diag), &diag, "input"))
        host_tensor_free(&tensor);
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    SavedArray array;
    if (!accepted(npy_parse(bytes, size_bytes, "input", &array, &diag), &diag, "input"))
        return;
    assert(array.data + saved_array_bytes(&array) == bytes + size_bytes);

    const Shape shape = tensor_shape_near(&array.shape);
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        for (Layout layout = 0; layout < LAYOUT_COUNT && (int32_t)layout < shape.rank; layout++)
            import(bytes, size_bytes, &(TensorType){dtype, layout, shape});
}
