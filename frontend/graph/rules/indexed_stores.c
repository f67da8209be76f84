#include "frontend/graph/rules/indexed_stores.h"

#include "frontend/graph/indexed.h"
#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/gathers.h"
#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/stores.h"
#include "frontend/graph/rules/views.h"

enum { MAX_SCATTER_ROWS = 1 << 24 };

// An indexed move steps evenly, or by pages. In NZ order only rows and whole matrices lie so.
static bool check_layout(Builder *builder, const Value *dest, AxisSplit range)
{
    const TensorType *type = &builder->graph->tensors.items[dest->tensor].type;
    if (type->layout == LAYOUT_ND || range.length == 1)
        return true;
    const NzGeometry nz = nz_geometry(type);
    const int64_t matrix_elements = nz.rows * nz.cols;
    return (range.inner == nz.cols && range.length % nz.rows == 0) ||
           range.inner % matrix_elements == 0 ||
           BUILDER_FAIL(builder,
                        "%s: %s has layout %s, in which indices can choose rows of %" PRId64
                        " elements or whole blocks, but not slices of %" PRId64
                        "; write whole rows, or use layout nd",
                        builder->op->name, value_text(builder, dest).text,
                        layout_names[type->layout], nz.cols, range.inner);
}

// `node` has its extent, its axis and its switches.
static bool add_indexed_store(Builder *builder, Node node, const Value *dest, Value index,
                              const Value *source)
{
    node.kind = NODE_INDEXED_STORE;
    node.dtype = dest->dtype;
    node.tensor = dest->tensor;
    if (node.atomic_add && !set_has(ATOMIC_ADD_DTYPES, dest->dtype))
        return BUILDER_FAIL(builder, "%s: the chip has no atomic add for %s; use int32",
                            builder->op->name, dtype_names[dest->dtype]);
    const AxisSplit range = indexed_store_range(builder->graph, &node);
    if (!builder_check_indices(builder, "index", &index) ||
        !builder_check_range(builder, dest, range.length) || !check_layout(builder, dest, range))
        return false;
    NodeId inputs[2];
    inputs[INDEXED_DATA] = builder_take_as(builder, source, &node.extent);
    inputs[INDEXED_INDICES] = builder_take(builder, &index, &index.valid);
    node.inputs = inputs;
    node.input_count = COUNT_OF(inputs);
    return builder_add_store(builder, &node);
}

// Leaves only the first `count` of x valid along the axis.
static Value cut_along(Builder *builder, Value x, int32_t axis, int64_t count)
{
    Shape valid = x.valid;
    valid.extent[axis] = count;
    return count < x.valid.extent[axis] ? builder_view(builder, x, &x.shape, NULL, &valid) : x;
}

// As with any two operands, the shorter decides: indices without a slice, or slices without an
// index, are left out.
static void match_valid_lengths(Builder *builder, Value *index, Value *source, int32_t axis)
{
    const int64_t count = min_i64(index->valid.extent[0], source->valid.extent[axis]);
    *index = cut_along(builder, *index, 0, count);
    *source = cut_along(builder, *source, axis, count);
}

// scatter ---------------------------------------------------------------------------------------

// Tells whether some run of last axes, none included, holds exactly this many elements.
static bool last_axes_hold(const Shape *shape, int64_t elements)
{
    int64_t product = 1;
    for (int32_t axis = shape->rank - 1; axis >= 0 && product < elements; axis--)
        product *= shape->extent[axis];
    return product == elements;
}

static bool check_rows(Builder *builder, const Value *cache, const Value *index,
                       const Value *source)
{
    const int64_t rows = shape_elements(&index->valid), elements = shape_elements(&source->valid);
    if (dtype_is_float(index->dtype))
        return BUILDER_FAIL(builder, "scatter: the index must hold integers, but is %s",
                            value_text(builder, index).text);
    if (rows > MAX_SCATTER_ROWS)
        return BUILDER_FAIL(builder, "scatter: %" PRId64 " rows pass the limit of %d", rows,
                            MAX_SCATTER_ROWS);
    if (rows == 0 || elements == 0)
        return true;
    if (elements % rows != 0 || !last_axes_hold(&source->valid, elements / rows))
        return BUILDER_FAIL(builder, "scatter: the index, %s, needs one slot for each row of %s",
                            value_text(builder, index).text, value_text(builder, source).text);
    // Only a cache of one axis has rows that are no axis at all.
    const int32_t rank = cache->shape.rank;
    const int64_t shortest_row = rank > 1 ? cache->shape.extent[rank - 1] : 1;
    return (elements / rows >= shortest_row && last_axes_hold(&cache->shape, elements / rows)) ||
           BUILDER_FAIL(builder,
                        "scatter: rows of %s have %" PRId64
                        " elements, which is not what the last axes of %s hold",
                        value_text(builder, source).text, elements / rows,
                        value_text(builder, cache).text);
}

// A row with half its heads valid counts as a shorter row, and may go to the slot of another.
static void warn_of_partial_rows(Builder *builder, const Value *cache, const Value *index,
                                 const Value *source)
{
    const int64_t slots = shape_elements(&index->shape), elements = shape_elements(&source->shape);
    const int64_t row = elements / slots;
    const int64_t valid_row = shape_elements(&source->valid) / shape_elements(&index->valid);
    const bool has_such_rows = index->shape.extent[0] == source->shape.extent[0] &&
                               elements % slots == 0 && last_axes_hold(&source->shape, row) &&
                               last_axes_hold(&cache->shape, row);
    if (has_such_rows && row != valid_row)
        builder_warn(builder, WARNING_PARTIAL_ROWS,
                     "scatter: only %" PRId64 " of the %" PRId64 " elements in each row of %s are "
                     "valid, so slots count rows of %" PRId64 " in %s; for whole rows, use "
                     "fill_padding, and otherwise view(x, x.valid)",
                     valid_row, row, value_text(builder, source).text, valid_row,
                     value_text(builder, cache).text);
}

static bool refuse_repeat(Builder *builder, NodeId index, int64_t earlier_row,
                          const IntegerRead *later)
{
    IntegerRead earlier = {0};
    builder_read_integer(builder, "scatter", index, earlier_row, &earlier);
    return BUILDER_FAIL(builder, "scatter: %s and %s too, but slots must be distinct",
                        integer_read_text(builder, &earlier).text,
                        integer_read_text(builder, later).text);
}

static bool read_slots(Builder *builder, const Value *cache, NodeId index, const Shape *extent,
                       int64_t *slots)
{
    const int64_t slot_count = shape_elements(&cache->shape) / extent->extent[1];
    Map row_of_slot = {0};
    IntegerRead read = {0};
    for (int64_t row = 0; row < extent->extent[0] && builder_ok(builder) &&
                          builder_read_integer(builder, "scatter", index, row, &read);
         row++) {
        uint32_t *earlier = map_entry(&row_of_slot, &read.value, sizeof read.value);
        if (read.value < 0 || read.value >= slot_count)
            BUILDER_FAIL(builder, "scatter: %s, which is out of range: %s has slots 0 to %" PRId64,
                         integer_read_text(builder, &read).text, value_text(builder, cache).text,
                         slot_count - 1);
        else if (*earlier != NO_INDEX)
            refuse_repeat(builder, index, *earlier, &read);
        *earlier = (uint32_t)row;
        slots[row] = read.value;
    }
    map_free(&row_of_slot);
    return builder_ok(builder);
}

static bool slots_are_given(const Builder *builder, NodeId index, int64_t rows)
{
    for (int64_t row = 0; row < rows; row++)
        if (!builder_integer_is_given(builder, index, row))
            return false;
    return true;
}

// Slots that an input gives are read now, and each row becomes a plain store.
static bool add_traced_scatter(Builder *builder, Node node, const Value *cache, NodeId index,
                               const Value *source)
{
    const int64_t rows = node.extent.extent[0];
    builder->table_bytes += rows * (int64_t)sizeof(int64_t);
    if (builder->table_bytes > MAX_TABLE_BYTES)
        return BUILDER_FAIL(builder, "scatter: the kernel's slots pass the limit of 1 GiB");
    int64_t *slots = ARENA_NEW(&builder->graph->arena, int64_t, (size_t)rows);
    if (!read_slots(builder, cache, index, &node.extent, slots))
        return false;
    const NodeId input = builder_take_as(builder, source, &node.extent);
    node.kind = NODE_SCATTER;
    node.dtype = source->dtype;
    node.input_count = 1;
    node.inputs = &input;
    node.tensor = cache->tensor;
    node.slots = slots;
    return builder_add_store(builder, &node);
}

static bool scatter(Builder *builder, Node node, Value cache, Value index, Value source)
{
    source = builder_adapt(builder, source, cache.dtype);
    if (!builder_check_store(builder, "scatter", &source, &cache) ||
        !builder_check_operand(builder, "scatter", &index))
        return false;
    if (dtype_is_float(index.dtype))
        index = builder_adapt(builder, index, DTYPE_INT32);
    if (index.shape.extent[0] == source.shape.extent[0])
        match_valid_lengths(builder, &index, &source, 0);
    if (!builder_ok(builder) || !check_rows(builder, &cache, &index, &source))
        return false;
    const int64_t rows = shape_elements(&index.valid);
    if (rows == 0 || value_is_empty(&source))
        return true;
    warn_of_partial_rows(builder, &cache, &index, &source);
    node.extent = (Shape){2, {rows, shape_elements(&source.valid) / rows}};
    if (!node.atomic_add && !node.skip_negative) {
        const NodeId slots = builder_take(builder, &index, &index.valid);
        if (builder_ok(builder) && slots_are_given(builder, slots, rows))
            return add_traced_scatter(builder, node, &cache, slots, &source);
    }
    return add_indexed_store(builder, node, &cache, index, &source);
}

Results rule_scatter(Builder *builder, const Call *call)
{
    const Value cache = call_value(call, "cache");
    const Node switches = {.atomic_add = call_flag(call, "add"),
                           .skip_negative = call_flag(call, "skip_negative")};
    scatter(builder, switches, cache, call_value(call, "index"), call_value(call, "source"));
    return value_result(cache);
}

// index_add and index_put -----------------------------------------------------------------------

// The vector unit multiplies no integers of one byte, and their product keeps its low bits anyway.
static Value scaled(Builder *builder, Value x, Number alpha)
{
    if (number_equal(alpha, integer_number(1)))
        return x;
    const DType wide = dtype_bytes(x.dtype) == 1 ? DTYPE_INT32 : x.dtype;
    const Value factor = builder_cast(builder, x, wide, ROUND_DEFAULT, false);
    return builder_cast(builder, builder_binary(builder, OP_VMUL, factor, number_value(alpha)),
                        x.dtype, ROUND_DEFAULT, false);
}

static bool check_slices(Builder *builder, const Value *dest, int32_t axis, const Value *index,
                         const Value *source)
{
    if (index->shape.rank != 1)
        return BUILDER_FAIL(builder, "index_add: the index must have one axis, but is %s",
                            value_text(builder, index).text);
    Shape needed = dest->shape;
    needed.extent[axis] = index->shape.extent[0];
    Shape given = source->valid;
    given.extent[axis] = source->shape.extent[axis];
    return shape_equal(&given, &needed) || value_is_empty(source) ||
           BUILDER_FAIL(builder,
                        "index_add: the source is %s, but one slice of %s along axis %" PRId32
                        " for each index makes %s",
                        value_text(builder, source).text, value_text(builder, dest).text, axis,
                        shape_text(&needed).text);
}

static bool index_add(Builder *builder, const Call *call, Value dest)
{
    Value index = call_value(call, "index");
    Value source = builder_adapt(builder, call_value(call, "source"), dest.dtype);
    int32_t axis = 0;
    if (!builder_check_store(builder, "index_add", &source, &dest) ||
        !builder_check_indices(builder, "index", &index) ||
        !builder_check_axis(builder, "index_add", &dest, call_integer(call, "axis", 0), &axis) ||
        !check_slices(builder, &dest, axis, &index, &source))
        return false;
    if (value_is_empty(&index) || value_is_empty(&source))
        return true;
    match_valid_lengths(builder, &index, &source, axis);
    const Arg *alpha = call_arg(call, "alpha");
    if (alpha->type != ARG_NONE && set_has(ATOMIC_ADD_DTYPES, dest.dtype))
        source = scaled(builder, source, alpha->number);
    const Node node = {.extent = source.valid, .atomic_add = true, .indexed_axis = (uint8_t)axis};
    return builder_ok(builder) && add_indexed_store(builder, node, &dest, index, &source);
}

Results rule_index_add(Builder *builder, const Call *call)
{
    const Value dest = call_value(call, "destination");
    index_add(builder, call, dest);
    return value_result(dest);
}

static bool check_index_lists(Builder *builder, const Value *dest, const Value *lists, size_t count)
{
    if (count < 1 || count > (size_t)dest->shape.rank)
        return BUILDER_FAIL(builder, "index_put: %s takes 1 to %" PRId32 " indices, not %zu",
                            value_text(builder, dest).text, dest->shape.rank, count);
    for (const Value *list = lists; list < lists + count; list++) {
        if (!builder_check_operand(builder, "index_put", list))
            return false;
        if (list->shape.rank != 1 || list->shape.extent[0] != lists->shape.extent[0])
            return BUILDER_FAIL(builder,
                                "index_put: the indices must have one axis and one length, but "
                                "index %td of the list is %s",
                                list - lists + 1, value_text(builder, list).text);
    }
    return true;
}

// Gives the row-major slot that the indices name together. Each is looked up among the numbers of
// its axis, so that one out of range is a fault, and never spills into the next axis.
static Value joined_slots(Builder *builder, const Shape *shape, const Value *lists, size_t count)
{
    Value slots = NO_VALUE;
    for (size_t axis = 0; axis < count; axis++) {
        const Shape line = {1, {shape->extent[axis]}};
        const Node numbers = {.kind = NODE_ARANGE, .dtype = DTYPE_INT32, .extent = line};
        Value checked =
            builder_gather(builder, builder_emit(builder, &numbers, &line), 0, lists[axis]);
        if (axis > 0) {
            slots = builder_binary(builder, OP_VMUL, slots, integer_value(shape->extent[axis]));
            checked = builder_binary(builder, OP_VADD, slots, checked);
        }
        slots = checked;
    }
    return slots;
}

// Gives the values as [indices, the axes that are not indexed].
static Value spread_values(Builder *builder, Value values, const Value *dest, const Shape *shape)
{
    if (values.kind == VALUE_NUMBER)
        return builder_full(builder, shape, values.number, dest->dtype);
    values = builder_adapt(builder, values, dest->dtype);
    if (shape_equal(&values.shape, shape))
        return values;
    const Shape own = shape_with_rank(&values.shape, shape->rank);
    bool repeats = values.shape.rank <= shape->rank;
    for (int32_t axis = 0; repeats && axis < shape->rank; axis++)
        repeats = own.extent[axis] == 1 || own.extent[axis] == shape->extent[axis];
    return repeats ? builder_expand(builder, values, shape)
                   : BUILDER_REFUSE(builder,
                                    "index_put: the values are %s, but these indices of %s take %s",
                                    value_text(builder, &values).text,
                                    value_text(builder, dest).text, shape_text(shape).text);
}

static bool index_put(Builder *builder, const Call *call, Value dest)
{
    const Value *lists = call_arg(call, "indices")->values.items;
    const size_t count = call_arg(call, "indices")->values.count;
    if (!builder_check_store(builder, "index_put", &dest, &dest) ||
        !check_index_lists(builder, &dest, lists, count))
        return false;
    Shape shape = {1, {lists->shape.extent[0]}};
    for (int32_t axis = (int32_t)count; axis < dest.shape.rank; axis++)
        shape.extent[shape.rank++] = dest.shape.extent[axis];
    const int64_t row_elements = split_at_axis(&shape, 0).inner;
    Value values = spread_values(builder, call_value(call, "values"), &dest, &shape);
    if (!builder_check_store(builder, "index_put", &values, &dest) ||
        !builder_check_range(builder, &dest, shape_elements(&dest.shape) / row_elements))
        return false;
    Value slots = count == 1 ? *lists : joined_slots(builder, &dest.shape, lists, count);
    if (!builder_ok(builder) || value_is_empty(&slots) || value_is_empty(&values))
        return builder_ok(builder);
    if (split_at_axis(&values.valid, 0).inner != row_elements)
        return BUILDER_FAIL(builder, "index_put: the values, %s, must be valid in whole slices",
                            value_text(builder, &values).text);
    match_valid_lengths(builder, &slots, &values, 0);
    const Node node = {.extent = values.valid, .atomic_add = call_flag(call, "add")};
    return builder_ok(builder) && add_indexed_store(builder, node, &dest, slots, &values);
}

Results rule_index_put(Builder *builder, const Call *call)
{
    const Value dest = call_value(call, "destination");
    index_put(builder, call, dest);
    return value_result(dest);
}
