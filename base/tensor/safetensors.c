#include "base/tensor/safetensors.h"

#include "base/arith.h"

#include <inttypes.h>
#include <jansson.h>

enum { LENGTH_BYTES = 8, HEADER_LIMIT_BYTES = 100000000 }; // The format sets this limit.

// Where a tensor lies, counted from the end of the header.
typedef struct {
    int64_t begin, end;
    const char *name;
} ByteRange;

typedef struct {
    const uint8_t *data;
    int64_t data_bytes;
    VEC(ByteRange) ranges;
    Site site;
    Arena *arena;
    Diag *diag;
} Reader;

static bool find_item_type(const char *name, ItemType *item)
{
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (text_equal(name, dtype_info(dtype)->safetensors_name)) {
            *item = item_type_of(dtype);
            return true;
        }
    *item = FLOAT64_ITEM;
    return text_equal(name, "F64");
}

static bool damaged(const Reader *reader, const char *name, const char *how)
{
    return diag_invalid(reader->diag, reader->site, "the header is damaged at '%.200s': %s", name,
                        how);
}

// Keeps the first MAX_RANK extents.
static bool read_shape(const json_t *list, Shape *shape)
{
    for (size_t axis = 0; axis < json_array_size(list); axis++) {
        const json_t *extent = json_array_get(list, axis);
        if (!json_is_integer(extent) || json_integer_value(extent) < 0)
            return false;
        if (axis < MAX_RANK)
            shape->extent[shape->rank++] = json_integer_value(extent);
    }
    return json_is_array(list);
}

static bool read_entry(Reader *reader, json_t *fields, SafetensorsEntry *entry)
{
    const char *dtype = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0, end = 0;
    json_error_t error;
    SavedArray *array = &entry->array;
    if (json_unpack_ex(fields, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape,
                       "data_offsets", &begin, &end) != 0)
        return damaged(reader, entry->name, error.text);
    if (!read_shape(shape, &array->shape))
        return damaged(reader, entry->name, "its shape is not a list of lengths");
    if (begin < 0 || end < begin)
        return damaged(reader, entry->name, "its data_offsets are not a range");
    if (end > reader->data_bytes)
        return diag_invalid(reader->diag, reader->site,
                            "the file is truncated: '%.200s' ends at byte %" PRId64
                            " of the data, but only %" PRId64 " follow the header",
                            entry->name, (int64_t)end, reader->data_bytes);
    array->data = reader->data + begin;
    VEC_PUSH(&reader->ranges, (ByteRange){begin, end, entry->name});

    if (!find_item_type(dtype, &array->item))
        entry->refusal =
            arena_printf(reader->arena,
                         "its dtype is %.40s, which no tensor has; save it as a wider type", dtype);
    else if (json_array_size(shape) > MAX_RANK)
        entry->refusal =
            arena_printf(reader->arena, "the array has more axes than the limit of %d", MAX_RANK);
    else if (saved_array_bytes(array) != end - begin)
        return damaged(reader, entry->name,
                       short_printf("%s %s takes %" PRId64 " bytes, but its range has %" PRId64,
                                    dtype, shape_text(&array->shape).text, saved_array_bytes(array),
                                    (int64_t)(end - begin))
                           .text);
    return true;
}

static int compare_ranges(const void *left, const void *right)
{
    const ByteRange *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return a->end != b->end ? (a->end < b->end ? -1 : 1) : strcmp(a->name, b->name);
}

// The format has no checksum. That the ranges tile the data is the one sign of sound offsets.
static bool check_ranges(Reader *reader)
{
    int64_t covered_bytes = 0;
    VEC_SORT(&reader->ranges, compare_ranges);
    VEC_EACH (range, &reader->ranges) {
        if (range->begin != covered_bytes)
            return damaged(reader, range->name,
                           "its data does not start where the tensor before it ends");
        covered_bytes = range->end;
    }
    return covered_bytes == reader->data_bytes ||
           diag_invalid(reader->diag, reader->site,
                        "the file is longer than its header says: its tensors take %" PRId64
                        " bytes, but %" PRId64 " follow the header",
                        covered_bytes, reader->data_bytes);
}

static bool read_entries(Reader *reader, json_t *header, SafetensorsEntries *entries)
{
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        if (text_equal(json_object_iter_key(at), "__metadata__"))
            continue;
        SafetensorsEntry entry = {.name = arena_string(reader->arena, json_object_iter_key(at))};
        if (!read_entry(reader, json_object_iter_value(at), &entry))
            return false;
        VEC_PUSH(entries, entry);
    }
    return check_ranges(reader);
}

static bool read_header_length(const uint8_t *bytes, size_t size_bytes, Site site, uint64_t *length,
                               Diag *diag)
{
    if (size_bytes <= LENGTH_BYTES)
        return diag_invalid(diag, site, "the file is truncated: it has only %zu bytes", size_bytes);
    memcpy(length, bytes, LENGTH_BYTES);
    if (bytes[LENGTH_BYTES] != '{' || *length > HEADER_LIMIT_BYTES)
        return diag_invalid(diag, site,
                            "not a .safetensors file; write it with safetensors.torch.save_file");
    return *length <= size_bytes - LENGTH_BYTES ||
           diag_invalid(diag, site,
                        "the file is truncated: it ends inside its header, after %zu bytes",
                        size_bytes);
}

bool safetensors_list(const uint8_t *bytes, size_t size_bytes, const char *path,
                      SafetensorsEntries *entries, Arena *arena, Diag *diag)
{
    Reader reader = {.site = {path, 0}, .arena = arena, .diag = diag};
    uint64_t length = 0;
    if (!read_header_length(bytes, size_bytes, reader.site, &length, diag))
        return false;
    reader.data = bytes + LENGTH_BYTES + length;
    reader.data_bytes = (int64_t)(size_bytes - LENGTH_BYTES - length);
    json_error_t error;
    json_t *header =
        json_loadb((const char *)bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &error);
    if (!header)
        return diag_invalid(diag, reader.site, "the header is damaged at byte %d: %s",
                            LENGTH_BYTES + error.position, error.text);
    const bool ok = read_entries(&reader, header, entries);
    json_decref(header);
    VEC_FREE(&reader.ranges);
    return ok;
}
