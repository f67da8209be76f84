// An .npz file, each of whose arrays is unpacked for a tensor of its own shape.
#include "base/host.h"
#include "base/tensor/npz.h"
#include "base/tensor/tensor_file.h"
#include "tests/fuzz/harness.h"

enum { MOST_ELEMENTS = 1 << 20 };

static void unpack(NpzArchive *archive, uint64_t index)
{
    Diag diag = {0};
    SavedArray array;
    if (!accepted(npz_describe(archive, index, "input", &array, &diag), &diag, "input") ||
        shape_elements(&array.shape) > MOST_ELEMENTS)
        return;
    const TensorType type = {array.item.encoding == ENCODING_FLOAT ? DTYPE_FP32 : DTYPE_INT64,
                             LAYOUT_ND, tensor_shape_near(&array.shape)};
    size_t size_bytes = 0;
    uint8_t *bytes = npz_unpack(archive, index, "input", &type, &size_bytes, &diag);
    HostTensor tensor = {0};
    if (accepted(bytes && tensor_from_npy(bytes, size_bytes, "input", &type, &tensor, &diag), &diag,
                 "input"))
        host_tensor_free(&tensor);
    host_free_bulk(bytes);
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    Arena arena = {0};
    NpzMembers members = {0};
    NpzArchive *archive = npz_open(bytes, size_bytes, "input", &members, &arena, &diag);
    if (accepted(archive != NULL, &diag, "input"))
        VEC_EACH (member, &members)
            unpack(archive, member->index);
    npz_close(archive);
    VEC_FREE(&members);
    arena_free(&arena);
}
