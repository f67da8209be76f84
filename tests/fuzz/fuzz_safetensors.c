// A .safetensors file, each of whose tensors is offered to every dtype.
#include "base/tensor/safetensors.h"
#include "tests/fuzz/harness.h"

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    Arena arena = {0};
    SafetensorsEntries entries = {0};
    if (!accepted(safetensors_list(bytes, size_bytes, "input", &entries, &arena, &diag), &diag,
                  "input"))
        entries.count = 0;
    VEC_EACH (entry, &entries) {
        const SavedArray *array = &entry->array;
        if (entry->refusal)
            continue;
        assert(array->data > bytes && array->data + saved_array_bytes(array) <= bytes + size_bytes);
        for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
            const TensorType type = {dtype, LAYOUT_ND, tensor_shape_near(&array->shape)};
            HostTensor tensor = {0};
            diag_clear(&diag);
            if (accepted(saved_array_read(array, "input", &type, &tensor, &diag), &diag, "input"))
                host_tensor_free(&tensor);
        }
    }
    VEC_FREE(&entries);
    arena_free(&arena);
}
