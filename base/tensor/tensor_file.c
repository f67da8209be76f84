#include "base/tensor/tensor_file.h"

#include "base/arith.h"
#include "base/file.h"
#include "base/tensor/mapped_file.h"
#include "base/tensor/npy.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"

#include <inttypes.h>
#include <xxhash.h>

enum { CHUNK_ELEMENTS = 128 * KIB };

ContentHash content_hash_of(const void *bytes, size_t size_bytes, uint64_t seed)
{
    const XXH128_hash_t bits = XXH3_128bits_withSeed(bytes, size_bytes, seed);
    ContentHash hash;
    snprintf(hash.hex, sizeof hash.hex, "%016" PRIx64 "%016" PRIx64, bits.high64, bits.low64);
    return hash;
}

bool tensor_from_npy(const uint8_t *bytes, size_t size_bytes, const char *place,
                     const TensorType *type, HostTensor *tensor, Diag *diag)
{
    SavedArray array;
    return npy_parse(bytes, size_bytes, place, &array, diag) &&
           (tensor ? saved_array_read(&array, place, type, tensor, diag)
                   : saved_array_check(&array, place, type, diag));
}

static bool tensor_from_bin(const MappedFile *file, const char *path, const TensorType *type,
                            HostTensor *tensor, Diag *diag)
{
    if ((int64_t)file->size_bytes != tensor_bytes(type))
        return diag_invalid(
            diag, (Site){path, 0},
            "the file has %zu bytes, but %s %s in %s layout takes %" PRId64 "%s", file->size_bytes,
            dtype_names[type->dtype], shape_text(&type->shape).text, layout_names[type->layout],
            tensor_bytes(type), type->layout == LAYOUT_ND ? "" : ", padding included");
    if (!tensor)
        return true;
    if (!host_tensor_alloc(tensor, type, diag))
        return false;
    memcpy(tensor->bytes, file->bytes, file->size_bytes);
    if (type->layout != LAYOUT_ND)
        diag_notice(diag,
                    "warning: %s is read as device bytes, in NZ order; a row-major dump would have "
                    "the same size, so save such data as .npy",
                    path);
    return true;
}

static bool is_bin(const char *path)
{
    return text_ends_with(path, ".bin");
}

bool tensor_file_read(const char *path, const TensorType *type, HostTensor *tensor,
                      ContentHash *hash, Diag *diag)
{
    MappedFile file;
    if (!mapped_file_open(&file, path, diag))
        return false;
    const bool ok = is_bin(path)
                        ? tensor_from_bin(&file, path, type, tensor, diag)
                        : tensor_from_npy(file.bytes, file.size_bytes, path, type, tensor, diag);
    if (ok && hash)
        *hash = content_hash_of(file.bytes, file.size_bytes, 0);
    mapped_file_close(&file);
    return ok;
}

static void write_npy(FILE *stream, const HostTensor *tensor)
{
    const DType own = tensor->type.dtype, saved = dtype_info(own)->npy_name ? own : DTYPE_FP32;
    Text text = {0};
    npy_print_header(saved, &tensor->type.shape, &text);
    fwrite(text.items, 1, text.count, stream);
    VEC_FREE(&text);

    const int64_t elements = shape_elements(&tensor->type.shape);
    const size_t capacity = (size_t)min_i64(elements, CHUNK_ELEMENTS);
    uint8_t *chunk = mem_alloc(capacity, (size_t)dtype_bytes(own));
    float *widened = saved != own ? MEM_NEW(float, capacity) : NULL;
    for (int64_t first = 0; first < elements && !ferror(stream); first += CHUNK_ELEMENTS) {
        const int64_t count = min_i64(CHUNK_ELEMENTS, elements - first);
        tensor_read_elements(tensor, first, count, chunk);
        if (widened)
            floats_load(widened, chunk, own, (size_t)count);
        fwrite(widened ? (void *)widened : chunk, (size_t)dtype_bytes(saved), (size_t)count,
               stream);
    }
    free(chunk);
    free(widened);
}

bool tensor_file_write(const char *path, const HostTensor *tensor, Diag *diag)
{
    OutputFile file;
    if (!output_open(&file, path, diag))
        return false;
    if (is_bin(path))
        fwrite(tensor->bytes, 1, (size_t)tensor_bytes(&tensor->type), file.stream);
    else
        write_npy(file.stream, tensor);
    return output_close(&file, true, diag);
}
