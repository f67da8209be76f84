#include "base/tensor/npy.h"

#include "base/arith.h"

#include <inttypes.h>
#include <stdio.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, DATA_ALIGNMENT_BYTES = 64 };

// Reads the Python dictionary that the header is.
typedef struct {
    const uint8_t *file, *at, *end;
    Site site;
    Diag *diag;
} Reader;

static bool malformed(const Reader *reader, const char *expected)
{
    return diag_invalid(reader->diag, reader->site,
                        "the .npy header is malformed at byte %td: expected %s",
                        reader->at - reader->file, expected);
}

static void skip_spaces(Reader *reader)
{
    while (reader->at < reader->end && *reader->at && strchr(" \t\r\n", *reader->at))
        reader->at++;
}

static bool accept(Reader *reader, const char *token)
{
    skip_spaces(reader);
    const size_t length = strlen(token);
    if ((size_t)(reader->end - reader->at) < length || memcmp(reader->at, token, length) != 0)
        return false;
    reader->at += length;
    return true;
}

static bool read_string(Reader *reader, ShortText *string)
{
    *string = (ShortText){""};
    const char *quote = accept(reader, "'") ? "'" : accept(reader, "\"") ? "\"" : NULL;
    if (!quote)
        return malformed(reader, "a quoted string");
    size_t length = 0;
    while (reader->at < reader->end && *reader->at != (uint8_t)*quote && *reader->at >= ' ' &&
           *reader->at <= '~' && length + 1 < sizeof string->text)
        string->text[length++] = (char)*reader->at++;
    return accept(reader, quote) || malformed(reader, "a closing quote");
}

static bool find_item_type(const char *code, ItemType *item)
{
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtype_info(dtype)->npy_name && text_equal(code, dtype_info(dtype)->npy_name)) {
            *item = item_type_of(dtype);
            return true;
        }
    // NumPy saves the bf16 of ml_dtypes and JAX as two opaque bytes.
    const bool is_bf16 = text_equal(code, "V2");
    *item = is_bf16 ? item_type_of(DTYPE_BF16) : FLOAT64_ITEM;
    return is_bf16 || text_equal(code, "f8");
}

static bool read_type(Reader *reader, SavedArray *array)
{
    if (accept(reader, "["))
        return diag_invalid(reader->diag, reader->site,
                            "holds a structured array; save one plain array of numbers");
    ShortText descr;
    if (!read_string(reader, &descr))
        return false;
    const char *code = descr.text + (descr.text[0] && strchr("<>|=", descr.text[0]));
    array->big_endian = descr.text[0] == '>';
    return find_item_type(code, &array->item) ||
           diag_invalid(reader->diag, reader->site,
                        "holds elements of type '%s', which are not plain integers or floats",
                        descr.text);
}

static bool read_extent(Reader *reader, int64_t *extent)
{
    skip_spaces(reader);
    const uint8_t *start = reader->at;
    for (*extent = 0; reader->at < reader->end && *reader->at >= '0' && *reader->at <= '9';)
        *extent = add_saturating(mul_saturating(*extent, 10), *reader->at++ - '0');
    if (reader->at == start)
        return malformed(reader, "the length of an axis");
    accept(reader, "L"); // as Python 2 wrote it
    return true;
}

static bool read_shape(Reader *reader, SavedArray *array)
{
    Shape *shape = &array->shape;
    *shape = (Shape){0};
    if (!accept(reader, "("))
        return malformed(reader, "a shape in parentheses");
    while (!accept(reader, ")")) {
        if (shape->rank == MAX_RANK)
            return diag_invalid(reader->diag, reader->site,
                                "the array has more axes than the limit of %d", MAX_RANK);
        if (!read_extent(reader, &shape->extent[shape->rank++]))
            return false;
        if (!accept(reader, ","))
            return accept(reader, ")") || malformed(reader, "',' or ')'");
    }
    return true;
}

static bool read_order(Reader *reader, SavedArray *array)
{
    array->column_major = accept(reader, "True");
    return array->column_major || accept(reader, "False") || malformed(reader, "True or False");
}

static bool read_dictionary(Reader *reader, SavedArray *array)
{
    static const struct {
        const char *key;
        bool (*read)(Reader *reader, SavedArray *array);
    } fields[] = {{"descr", read_type}, {"fortran_order", read_order}, {"shape", read_shape}};
    bool seen[COUNT_OF(fields)] = {false};

    if (!accept(reader, "{"))
        return malformed(reader, "'{'");
    for (size_t entry = 0; entry < COUNT_OF(fields); entry++) {
        ShortText key;
        if (entry > 0 && !accept(reader, ","))
            return malformed(reader, "',' and each of descr, fortran_order and shape");
        if (!read_string(reader, &key))
            return false;
        size_t field = 0;
        while (field < COUNT_OF(fields) && !text_equal(key.text, fields[field].key))
            field++;
        if (field == COUNT_OF(fields) || seen[field])
            return malformed(reader, "descr, fortran_order and shape, once each");
        seen[field] = true;
        if (!accept(reader, ":"))
            return malformed(reader, "':'");
        if (!fields[field].read(reader, array))
            return false;
    }
    accept(reader, ",");
    return accept(reader, "}") || malformed(reader, "'}'");
}

static bool check_magic(const uint8_t *bytes, size_t size_bytes, Site site, Diag *diag)
{
    if (size_bytes == 0)
        return diag_invalid(diag, site, "the file is empty");
    if (memcmp(bytes, magic, size_bytes < MAGIC_BYTES ? size_bytes : MAGIC_BYTES) == 0)
        return true;
    if (size_bytes >= 2 && memcmp(bytes, "PK", 2) == 0)
        return diag_invalid(diag, site,
                            "this is a zip archive, as numpy.savez and torch.save write, not a "
                            ".npy file; name the first kind NAME.npz, and for the second use "
                            "safetensors.torch.save_file");
    return diag_invalid(diag, site,
                        "not a .npy file; write it with numpy.save, or name raw bytes NAME.bin");
}

// Finds the dictionary, behind the magic, two version bytes and its length.
static bool open_dictionary(Reader *reader, size_t size_bytes)
{
    const uint8_t *bytes = reader->file;
    const uint8_t version = size_bytes > MAGIC_BYTES ? bytes[MAGIC_BYTES] : 1;
    if (version < 1 || version > 3)
        return diag_invalid(reader->diag, reader->site,
                            "the .npy format version is %d; only 1 to 3 are known", version);
    const size_t start = MAGIC_BYTES + 2 + (version == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t i = start; start <= size_bytes && i > MAGIC_BYTES + 2; i--)
        length = length << 8 | bytes[i - 1];
    if (size_bytes < start + length)
        return diag_invalid(reader->diag, reader->site,
                            "the file is truncated: it ends inside its header, after %zu bytes",
                            size_bytes);
    if (start + length > NPY_HEADER_LIMIT_BYTES)
        return diag_invalid(reader->diag, reader->site,
                            "the .npy header has %zu bytes, over the limit of %d", start + length,
                            NPY_HEADER_LIMIT_BYTES);
    reader->at = bytes + start;
    reader->end = reader->at + length;
    return true;
}

bool npy_parse(const uint8_t *bytes, size_t size_bytes, const char *place, SavedArray *array,
               Diag *diag)
{
    *array = (SavedArray){0};
    Reader reader = {bytes, bytes, bytes, {place, 0}, diag};
    if (!check_magic(bytes, size_bytes, reader.site, diag) ||
        !open_dictionary(&reader, size_bytes) || !read_dictionary(&reader, array))
        return false;
    array->data = reader.end;
    const int64_t wanted = saved_array_bytes(array);
    const int64_t present = (int64_t)size_bytes - (reader.end - bytes);
    return present == wanted ||
           diag_invalid(
               diag, reader.site,
               "the file is %s: %s %s takes %" PRId64 " bytes, but %" PRId64 " follow the header",
               present < wanted ? "truncated" : "longer than its header says",
               item_type_text(array->item).text, shape_text(&array->shape).text, wanted, present);
}

void npy_print_header(DType dtype, const Shape *shape, Text *out)
{
    Text fields = {0};
    text_printf(&fields, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                dtype_bytes(dtype) == 1 ? '|' : '<', dtype_info(dtype)->npy_name);
    for (int32_t axis = 0; axis < shape->rank; axis++)
        text_printf(&fields, "%s%" PRId64, axis ? ", " : "", shape->extent[axis]);
    text_printf(&fields, "%s), }", shape->rank == 1 ? "," : "");

    const int64_t start = MAGIC_BYTES + 4;
    const int64_t length =
        round_up(start + (int64_t)fields.count + 1, DATA_ALIGNMENT_BYTES) - start;
    const char version_and_length[] = {1, 0, (char)(length & 0xFF), (char)(length >> 8)};
    text_append(out, magic, MAGIC_BYTES);
    text_append(out, version_and_length, sizeof version_and_length);
    text_printf(out, "%-*s\n", (int)length - 1, text_string(&fields));
    VEC_FREE(&fields);
}
