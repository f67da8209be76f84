#include "base/tensor/tensor_file.h"

#include "base/arith.h"
#include "base/file.h"
#include "base/tensor/npy.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors hold the device's byte order");

enum { CHUNK_ELEMENTS = 128 * KIB };

typedef struct {
    const uint8_t *bytes;
    size_t size_bytes;
} MappedFile;

// A .npy file's elements on their way into a tensor.
typedef struct {
    NpyHeader header;
    const uint8_t *data;
    DType dtype;
    Site site;
    bool any_float;  // of whatever width: it is rounded to `dtype`
    int64_t rounded; // float32 values that bf16 cannot hold
    Diag *diag;
} Import;

static bool map_descriptor(int descriptor, Site site, MappedFile *file, Diag *diag)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return diag_invalid(diag, site, "cannot read the tensor file: it is not a regular file");
    if (status.st_size == 0)
        return diag_invalid(diag, site, "the file is empty");
    file->size_bytes = (size_t)status.st_size;
    file->bytes = mmap(NULL, file->size_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    return file->bytes != MAP_FAILED ||
           diag_invalid(diag, site, "cannot read the tensor file: %s", strerror(errno));
}

static bool map_file(const char *path, MappedFile *file, Diag *diag)
{
    const Site site = {path, 0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO must not hang
    if (descriptor < 0)
        return diag_invalid(diag, site, "cannot read the tensor file: %s", strerror(errno));
    const bool ok = map_descriptor(descriptor, site, file, diag);
    close(descriptor);
    return ok;
}

// How a tensor of `type` is saved.
static NpyHeader header_for(const TensorType *type)
{
    return (NpyHeader){
        .kind = dtype_is_float(type->dtype) ? 'f' : 'i',
        .item_bytes = dtype_bytes(type->dtype == DTYPE_BF16 ? DTYPE_FP32 : type->dtype),
        .shape = type->shape,
    };
}

// [n] and [1, n] hold the same elements in the same order.
static Shape without_unit_axes(const Shape *shape)
{
    Shape kept = {0};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (shape->extent[axis] != 1)
            kept.extent[kept.rank++] = shape->extent[axis];
    return kept;
}

static bool check_npy(const uint8_t *bytes, size_t size_bytes, const char *path,
                      const TensorType *type, bool any_float, NpyHeader *header, Diag *diag)
{
    if (!npy_parse_header(bytes, size_bytes, path, header, diag))
        return false;
    const NpyHeader wanted = header_for(type);
    const bool same =
        header->kind == wanted.kind && (any_float || header->item_bytes == wanted.item_bytes);
    if (!same && (header->kind == 'f' || wanted.kind == 'f'))
        return diag_invalid(diag, (Site){path, 0},
                            "the file's dtype is %s, but the tensor is %s; save it with "
                            ".astype(numpy.%s)",
                            npy_type_text(header).text, dtype_names[type->dtype],
                            npy_type_text(&wanted).text);
    const Shape found = without_unit_axes(&header->shape), needed = without_unit_axes(&type->shape);
    return shape_equal(&found, &needed) ||
           diag_invalid(diag, (Site){path, 0}, "the file's shape is %s, but the tensor's is %s",
                        shape_text(&header->shape).text, shape_text(&type->shape).text);
}

static bool check_bin(const MappedFile *file, const char *path, const TensorType *type, Diag *diag)
{
    return (int64_t)file->size_bytes == tensor_bytes(type) ||
           diag_invalid(diag, (Site){path, 0},
                        "the file has %zu bytes, but %s %s in %s layout takes %" PRId64 "%s",
                        file->size_bytes, dtype_names[type->dtype], shape_text(&type->shape).text,
                        layout_names[type->layout], tensor_bytes(type),
                        type->layout == LAYOUT_ND ? "" : ", padding included");
}

// Where a column-major file keeps the element with this row-major index.
static int64_t column_major_index(const Shape *shape, int64_t index)
{
    int64_t position = 0;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        position = position * shape->extent[axis] + index % shape->extent[axis];
        index /= shape->extent[axis];
    }
    return position;
}

static uint64_t item_bits(const Import *import, int64_t index)
{
    const NpyHeader *header = &import->header;
    const int64_t size = header->item_bytes;
    const int64_t position =
        header->fortran_order ? column_major_index(&header->shape, index) : index;
    const uint8_t *item = import->data + position * size;
    uint64_t bits = 0;
    for (int64_t i = 0; i < size; i++)
        bits = bits << 8 | item[header->big_endian ? i : size - 1 - i];
    return bits;
}

static int64_t sign_extend(uint64_t bits, int64_t size_bytes)
{
    const int64_t unused_bits = 64 - 8 * size_bytes;
    return (int64_t)(bits << unused_bits) >> unused_bits;
}

static bool convert_integer(const Import *import, int64_t index, uint64_t *bits)
{
    const bool is_signed = import->header.kind == 'i';
    const int64_t value =
        is_signed ? sign_extend(*bits, import->header.item_bytes) : (int64_t)*bits;
    const bool negative = is_signed && value < 0;
    *bits = (uint64_t)value;
    if (sign_extend(*bits, dtype_bytes(import->dtype)) == value && negative == (value < 0))
        return true;
    return diag_invalid(import->diag, import->site,
                        "element %s is %s%" PRIu64 ", which does not fit the tensor's %s",
                        shape_position_text(&import->header.shape, index).text, negative ? "-" : "",
                        negative ? -*bits : *bits, dtype_names[import->dtype]);
}

static double float_item(uint64_t bits, int64_t size_bytes)
{
    double wide = 0;
    memcpy(&wide, &bits, sizeof wide);
    if (size_bytes == sizeof wide)
        return wide;
    return size_bytes == sizeof(float) ? float_from_bits((uint32_t)bits)
                                       : fp16_to_float((uint16_t)bits);
}

static bool convert_chunk(Import *import, int64_t first, int64_t count, uint8_t *out)
{
    const int64_t size = dtype_bytes(import->dtype);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = item_bits(import, first + i);
        if (import->any_float && dtype_is_float(import->dtype)) {
            element_store(&bits, import->dtype, float_item(bits, import->header.item_bytes));
        } else if (import->dtype == DTYPE_BF16) {
            const float value = float_from_bits((uint32_t)bits);
            import->rounded += (bits & 0xFFFF) != 0 && !isnan(value);
            bits = bf16_from_float(value);
        } else if (!dtype_is_float(import->dtype) && !convert_integer(import, first + i, &bits)) {
            return false;
        }
        memcpy(out + i * size, &bits, (size_t)size);
    }
    return true;
}

static bool import_elements(Import *import, HostTensor *tensor)
{
    const NpyHeader *header = &import->header;
    const int64_t elements = shape_elements(&header->shape), size = dtype_bytes(import->dtype);
    if (!header->big_endian && !header->fortran_order && header->item_bytes == size &&
        header->kind != 'u' && import->dtype != DTYPE_BF16) {
        tensor_write_elements(tensor, 0, elements, import->data);
        return true;
    }
    uint8_t *chunk = mem_alloc((size_t)min_i64(elements, CHUNK_ELEMENTS), (size_t)size);
    bool ok = true;
    for (int64_t first = 0; ok && first < elements; first += CHUNK_ELEMENTS) {
        const int64_t count = min_i64(CHUNK_ELEMENTS, elements - first);
        ok = convert_chunk(import, first, count, chunk);
        tensor_write_elements(tensor, first, count, chunk);
    }
    free(chunk);
    return ok;
}

static bool import_npy(const uint8_t *bytes, size_t size_bytes, const char *path,
                       const TensorType *type, bool any_float, HostTensor *tensor, Diag *diag)
{
    Import import = {.dtype = type->dtype, .site = {path, 0}, .any_float = any_float, .diag = diag};
    if (!check_npy(bytes, size_bytes, path, type, any_float, &import.header, diag) ||
        !host_tensor_alloc(tensor, type, diag))
        return false;
    import.data = bytes + import.header.data_offset_bytes;
    if (!import_elements(&import, tensor)) {
        host_tensor_free(tensor);
        return false;
    }
    if (import.rounded)
        diag_notice(diag, "%s: %" PRId64 " float32 values were rounded to the nearest bf16", path,
                    import.rounded);
    return true;
}

bool tensor_from_npy(const uint8_t *bytes, size_t size_bytes, const char *path,
                     const TensorType *type, HostTensor *tensor, Diag *diag)
{
    return import_npy(bytes, size_bytes, path, type, false, tensor, diag);
}

static bool tensor_from_bin(const MappedFile *file, const char *path, const TensorType *type,
                            HostTensor *tensor, Diag *diag)
{
    if (!check_bin(file, path, type, diag) || !host_tensor_alloc(tensor, type, diag))
        return false;
    memcpy(tensor->bytes, file->bytes, file->size_bytes);
    if (type->layout != LAYOUT_ND)
        diag_notice(diag,
                    "warning: %s is read as device bytes, in NZ order; a row-major dump would have "
                    "the same size, so save such data as .npy",
                    path);
    return true;
}

// Hashes the file if it was good, and lets go of it.
static bool finish_file(const MappedFile *file, bool ok, ContentHash *hash)
{
    if (ok && hash) {
        const XXH128_hash_t bits = XXH3_128bits(file->bytes, file->size_bytes);
        snprintf(hash->hex, sizeof hash->hex, "%016" PRIx64 "%016" PRIx64, bits.high64, bits.low64);
    }
    munmap((void *)file->bytes, file->size_bytes);
    return ok;
}

static bool is_bin(const char *path)
{
    return text_ends_with(path, ".bin");
}

static bool read_file(const char *path, const TensorType *type, bool any_float, HostTensor *tensor,
                      ContentHash *hash, Diag *diag)
{
    MappedFile file = {0};
    if (!map_file(path, &file, diag))
        return false;
    const bool ok =
        is_bin(path) ? tensor_from_bin(&file, path, type, tensor, diag)
                     : import_npy(file.bytes, file.size_bytes, path, type, any_float, tensor, diag);
    return finish_file(&file, ok, hash);
}

bool tensor_file_read(const char *path, const TensorType *type, HostTensor *tensor,
                      ContentHash *hash, Diag *diag)
{
    return read_file(path, type, false, tensor, hash, diag);
}

bool tensor_file_read_expected(const char *path, const TensorType *type, HostTensor *tensor,
                               Diag *diag)
{
    return read_file(path, type, true, tensor, NULL, diag);
}

bool tensor_file_hash(const char *path, const TensorType *type, ContentHash *hash, Diag *diag)
{
    MappedFile file = {0};
    NpyHeader header;
    if (!map_file(path, &file, diag))
        return false;
    const bool ok = is_bin(path)
                        ? check_bin(&file, path, type, diag)
                        : check_npy(file.bytes, file.size_bytes, path, type, false, &header, diag);
    return finish_file(&file, ok, hash);
}

static void write_npy(FILE *stream, const HostTensor *tensor)
{
    const NpyHeader header = header_for(&tensor->type);
    Text text = {0};
    npy_print_header(&header, &text);
    fwrite(text.items, 1, text.count, stream);
    VEC_FREE(&text);

    const int64_t elements = shape_elements(&header.shape);
    const size_t capacity = (size_t)min_i64(elements, CHUNK_ELEMENTS);
    uint8_t *chunk = mem_alloc(capacity, (size_t)header.item_bytes);
    float *widened = tensor->type.dtype == DTYPE_BF16 ? MEM_NEW(float, capacity) : NULL;
    for (int64_t first = 0; first < elements && !ferror(stream); first += CHUNK_ELEMENTS) {
        const int64_t count = min_i64(CHUNK_ELEMENTS, elements - first);
        tensor_read_elements(tensor, first, count, chunk);
        if (widened)
            floats_load(widened, chunk, DTYPE_BF16, (size_t)count);
        fwrite(widened ? (void *)widened : chunk, (size_t)header.item_bytes, (size_t)count, stream);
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
