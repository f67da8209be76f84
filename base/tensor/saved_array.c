#include "base/tensor/saved_array.h"

#include "base/arith.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors hold the device's byte order");

enum { CHUNK_ELEMENTS = 2048 };

// An array's elements on their way into a tensor.
typedef struct {
    const SavedArray *array;
    DType dtype;
    const char *place;
    int64_t rounded, overflowed; // The second counts those of the first that became infinite.
    Diag *diag;
} Import;

ItemType item_type_of(DType dtype)
{
    return (ItemType){dtype_info(dtype)->encoding, dtype_bytes(dtype), dtype == DTYPE_BF16};
}

ShortText item_type_text(ItemType item)
{
    static const char *const families[] = {
        [ENCODING_FLOAT] = "float", [ENCODING_SIGNED] = "int", [ENCODING_UNSIGNED] = "uint"};
    if (item.encoding == ENCODING_BOOL)
        return (ShortText){"bool"};
    return short_printf("%s%s%" PRId64, item.is_bf16 ? "b" : "", families[item.encoding],
                        8 * item.bytes);
}

int64_t saved_array_bytes(const SavedArray *array)
{
    return mul_saturating(shape_elements(&array->shape), array->item.bytes);
}

static bool is_item_of(ItemType item, DType dtype)
{
    const ItemType own = item_type_of(dtype);
    return item.encoding == own.encoding && item.bytes == own.bytes && item.is_bf16 == own.is_bf16;
}

// NumPy has no bf16, so people save it as a view of 16-bit integers.
static bool holds_bf16_bits(ItemType item, DType dtype)
{
    return dtype == DTYPE_BF16 && item.encoding != ENCODING_FLOAT && item.bytes == 2;
}

// Wider integers do not become floats by themselves: they may be bit patterns or quantised values,
// and either would silently turn into other numbers.
static bool converts(ItemType item, DType dtype)
{
    if (item.encoding == ENCODING_FLOAT)
        return dtype_is_float(dtype);
    return !dtype_is_float(dtype) || holds_bf16_bits(item, dtype) ||
           (item.bytes == 1 && item.encoding != ENCODING_SIGNED);
}

static bool refuse_type(ItemType item, DType dtype, Site site, Diag *diag)
{
    const char *wanted = dtype_info(dtype == DTYPE_BF16 ? DTYPE_FP32 : dtype)->numpy_name;
    diag_invalid(diag, site, "the file's dtype is %s, but the tensor is %s; ",
                 item_type_text(item).text, dtype_names[dtype]);
    if (dtype_is_float(dtype) && item.bytes == dtype_bytes(dtype))
        diag_append(diag, "if it holds bit patterns, save it with .view(numpy.%s); ", wanted);
    else if (dtype_is_float(dtype) && item.bytes == 2)
        diag_append(diag, "if it holds the bit patterns of bf16, save it with .view('V2'); ");
    return diag_append(diag, "if it holds the values themselves, save it with .astype(numpy.%s)",
                       wanted);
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

bool saved_array_has_shape(const SavedArray *array, const Shape *shape)
{
    const Shape found = without_unit_axes(&array->shape), needed = without_unit_axes(shape);
    return shape_equal(&found, &needed);
}

bool saved_array_check(const SavedArray *array, const char *place, const TensorType *type,
                       Diag *diag)
{
    const Site site = {place, 0};
    if (!converts(array->item, type->dtype))
        return refuse_type(array->item, type->dtype, site, diag);
    return saved_array_has_shape(array, &type->shape) ||
           diag_invalid(diag, site, "the file's shape is %s, but the tensor's is %s",
                        shape_text(&array->shape).text, shape_text(&type->shape).text);
}

// Where a column-major array keeps the element with this row-major index.
static int64_t column_major_index(const Shape *shape, int64_t index)
{
    int64_t position = 0;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        position = position * shape->extent[axis] + index % shape->extent[axis];
        index /= shape->extent[axis];
    }
    return position;
}

// Gives `count` items from row-major index `first` on, little-endian: in place if the file has them
// so, and otherwise in `staging`.
static const uint8_t *items_in_order(const SavedArray *array, int64_t first, int64_t count,
                                     uint8_t *staging)
{
    const int64_t size = array->item.bytes;
    if (!array->big_endian && !array->column_major)
        return array->data + first * size;
    for (int64_t i = 0; i < count; i++) {
        const int64_t position =
            array->column_major ? column_major_index(&array->shape, first + i) : first + i;
        for (int64_t byte = 0; byte < size; byte++)
            staging[i * size + byte] =
                array->data[position * size + (array->big_endian ? size - 1 - byte : byte)];
    }
    return staging;
}

// Of a float of up to 32 bits.
static DType float_dtype(ItemType item)
{
    return item.bytes == sizeof(float) ? DTYPE_FP32 : item.is_bf16 ? DTYPE_BF16 : DTYPE_FP16;
}

static void count_rounding(Import *import, double before, double after)
{
    import->rounded += before != after && !isnan(before);
    import->overflowed += isinf(after) && !isinf(before);
}

static void convert_floats(Import *import, const uint8_t *items, size_t count, uint8_t *out)
{
    float before[CHUNK_ELEMENTS], after[CHUNK_ELEMENTS];
    floats_load(before, items, float_dtype(import->array->item), count);
    floats_store(out, import->dtype, before, count);
    floats_load(after, out, import->dtype, count);
    for (size_t i = 0; i < count; i++)
        count_rounding(import, before[i], after[i]);
}

// Of an integer, a bool or a float64.
static Number item_number(const uint8_t *bytes, ItemType item)
{
    Number number = {0};
    memcpy(&number.bits, bytes, (size_t)item.bytes);
    if (item.encoding == ENCODING_FLOAT)
        return number;
    if (item.encoding != ENCODING_SIGNED)
        return unsigned_number(item.encoding == ENCODING_BOOL ? number.bits != 0 : number.bits);
    const int64_t spare_bits = 64 - 8 * item.bytes;
    return integer_number((int64_t)(number.bits << spare_bits) >> spare_bits);
}

static bool convert_numbers(Import *import, const uint8_t *items, int64_t first, int64_t count,
                            uint8_t *out)
{
    const ItemType item = import->array->item;
    const DType dtype = import->dtype;
    for (int64_t i = 0; i < count; i++) {
        const Number number = item_number(items + i * item.bytes, item);
        const Number rounded = number_round(number, dtype);
        if (dtype_is_float(dtype))
            count_rounding(import, number_real(number), rounded.real);
        else if (!number_equal(number, rounded))
            return diag_invalid(import->diag, (Site){import->place, 0},
                                "element %s is %s, which does not fit the tensor's %s",
                                shape_position_text(&import->array->shape, first + i).text,
                                number_text(number).text, dtype_names[dtype]);
        number_store(out + i * dtype_bytes(dtype), dtype, rounded);
    }
    return true;
}

static bool import_chunk(Import *import, int64_t first, int64_t count, HostTensor *tensor)
{
    const ItemType item = import->array->item;
    uint8_t staging[CHUNK_ELEMENTS * sizeof(int64_t)], converted[CHUNK_ELEMENTS * sizeof(int64_t)];
    const uint8_t *items = items_in_order(import->array, first, count, staging);
    // A file's bool may be any byte, where a tensor's is 0 or 1.
    const bool is_ready = (is_item_of(item, import->dtype) && item.encoding != ENCODING_BOOL) ||
                          holds_bf16_bits(item, import->dtype);
    if (!is_ready && item.encoding == ENCODING_FLOAT && item.bytes <= (int64_t)sizeof(float))
        convert_floats(import, items, (size_t)count, converted);
    else if (!is_ready && !convert_numbers(import, items, first, count, converted))
        return false;
    tensor_write_elements(tensor, first, count, is_ready ? items : converted);
    return true;
}

static void give_notices(const Import *import)
{
    const ShortText item = item_type_text(import->array->item);
    const char *dtype = dtype_names[import->dtype];
    if (holds_bf16_bits(import->array->item, import->dtype))
        diag_notice(import->diag, "%s: its %s elements are read as the bit patterns of bf16",
                    import->place, item.text);
    if (import->rounded)
        diag_notice(import->diag, "%s: %" PRId64 " %s %s rounded to the nearest %s", import->place,
                    import->rounded, item.text, import->rounded == 1 ? "value was" : "values were",
                    dtype);
    if (import->overflowed)
        diag_notice(import->diag,
                    "warning: %s: %" PRId64 " of them became infinite, being too large for %s",
                    import->place, import->overflowed, dtype);
}

bool saved_array_read(const SavedArray *array, const char *place, const TensorType *type,
                      HostTensor *tensor, Diag *diag)
{
    if (!saved_array_check(array, place, type, diag) || !host_tensor_alloc(tensor, type, diag))
        return false;
    Import import = {.array = array, .dtype = type->dtype, .place = place, .diag = diag};
    const int64_t elements = shape_elements(&array->shape);
    for (int64_t first = 0; first < elements; first += CHUNK_ELEMENTS)
        if (!import_chunk(&import, first, min_i64(CHUNK_ELEMENTS, elements - first), tensor)) {
            host_tensor_free(tensor);
            return false;
        }
    give_notices(&import);
    return true;
}
