#include "frontend/graph/rules/stores.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/views.h"

enum { MAX_SCATTER_ROWS = 1 << 24 };

static bool check_store(Builder *builder, const char *op, const Value *x, const Value *dest)
{
    if (!builder_check_operand(builder, op, x) || !builder_check_operand(builder, op, dest))
        return false;
    if (dest->kind != VALUE_TENSOR)
        return BUILDER_FAIL(builder,
                            "%s writes into an output, an inout or a tensor() itself, not into a "
                            "view or a result such as %s",
                            op, value_text(builder, dest).text);
    const Role role = builder->graph->tensors.items[dest->tensor].role;
    if (role_is_read_only(role))
        return BUILDER_FAIL(builder, "%s: %s is a read-only %s; declare it with inout to change it",
                            op, value_text(builder, dest).text, role_names[role]);
    return x->dtype == dest->dtype ||
           BUILDER_FAIL(builder, "%s: %s and %s differ in dtype; use cast(x, \"%s\")", op,
                        value_text(builder, x).text, value_text(builder, dest).text,
                        dtype_names[dest->dtype]);
}

static bool add_store(Builder *builder, Node node, const Value *x)
{
    const NodeId input = builder_take_as(builder, x, &node.extent);
    node.dtype = x->dtype;
    node.input_count = 1;
    node.inputs = &input;
    const NodeId id = builder_add_node(builder, &node);
    TensorState *state = &builder->tensors.items[node.tensor];
    if (state->first_write == NO_INDEX)
        state->first_write = id;
    return id != NO_INDEX;
}

static bool check_bounds(Builder *builder, const Node *node, const Shape *offsets,
                         const Value *dest)
{
    for (int32_t axis = 0; axis < offsets->rank; axis++) {
        const int64_t offset = offsets->extent[axis];
        if (offset >= 0 && offset <= dest->shape.extent[axis] - node->extent.extent[axis])
            continue;
        BUILDER_FAIL(builder, "assemble: %s at %s is out of range on axis %" PRId32 " of %s",
                     shape_text(&node->extent).text, shape_text(offsets).text, axis,
                     value_text(builder, dest).text);
        return builder_cite_last_read(builder);
    }
    return true;
}

// Lets a reduction's [rows, 1] fill a [rows]. Gives x itself unless its axes can line up with
// `rank` in only one way.
static Value without_unit_axes(Builder *builder, Value x, int32_t rank)
{
    Shape shape = {0}, valid = {0};
    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        if (x.shape.extent[axis] != 1 || (axis == x.shape.rank - 1 && shape.rank == 0)) {
            shape.extent[shape.rank++] = x.shape.extent[axis];
            valid.extent[valid.rank++] = x.valid.extent[axis];
        }
    return shape.rank == rank
               ? builder_alias(builder, &x, builder_take_as(builder, &x, &valid), &shape, &valid)
               : x;
}

// Gives the part of x that falls within `dest`, and moves the offsets to where that part starts.
static Value clipped(Builder *builder, Value x, Shape *offsets, const Value *dest)
{
    const Shape extent = shape_with_rank(&x.valid, offsets->rank), stated = *offsets;
    Shape skipped = extent, kept = extent;
    for (int32_t axis = 0; axis < extent.rank; axis++) {
        const int64_t length = extent.extent[axis], room = dest->shape.extent[axis];
        const int64_t start = clamp_i64(stated.extent[axis], -length, room);
        offsets->extent[axis] = max_i64(start, 0);
        skipped.extent[axis] = offsets->extent[axis] - start;
        kept.extent[axis] = min_i64(start + length, room) - offsets->extent[axis];
    }
    if (shape_equal(&kept, &extent))
        return x;
    builder_warn(builder, WARNING_CLIPPED_STORE,
                 "assemble: %s at %s overhangs %s, so only %s is stored; a device would write the "
                 "rest over other memory",
                 shape_text(&extent).text, shape_text(&stated).text, value_text(builder, dest).text,
                 shape_text(&kept).text);
    return builder_view(builder, builder_with_rank(builder, x, extent.rank), &kept, &skipped, NULL);
}

bool builder_assemble(Builder *builder, Value x, const Shape *offsets, Value dest, bool atomic_add)
{
    const int32_t rank = dest.shape.rank;
    const Shape origin = {.rank = rank};
    offsets = offsets ? offsets : &origin;
    x = builder_adapt(builder, x, dest.dtype);
    if (!check_store(builder, "assemble", &x, &dest))
        return false;
    if (x.shape.rank > rank && !value_is_empty(&x))
        x = without_unit_axes(builder, x, rank);
    if (!builder_ok(builder))
        return false;
    if (x.shape.rank > rank && !value_is_empty(&x))
        return BUILDER_FAIL(builder, "assemble: %s has more axes than %s; reshape it",
                            value_text(builder, &x).text, value_text(builder, &dest).text);
    if (offsets->rank != rank)
        return BUILDER_FAIL(builder, "assemble: offsets %s must have one entry per axis of %s",
                            shape_text(offsets).text, value_text(builder, &dest).text);
    if (atomic_add && !set_has(ATOMIC_ADD_DTYPES, x.dtype))
        return BUILDER_FAIL(builder, "assemble: the chip has no atomic add for %s; use int32",
                            dtype_names[x.dtype]);
    if (value_is_empty(&x))
        return true;
    Shape within = *offsets;
    if (builder->graph->allows_undefined)
        x = clipped(builder, x, &within, &dest);
    if (value_is_empty(&x) || !builder_ok(builder))
        return builder_ok(builder);

    Node node = {.kind = NODE_ASSEMBLE,
                 .extent = shape_with_rank(&x.valid, rank),
                 .tensor = dest.tensor,
                 .alias = dest.alias,
                 .atomic_add = atomic_add};
    memcpy(node.offset, within.extent, (size_t)rank * sizeof *node.offset);
    return check_bounds(builder, &node, &within, &dest) && add_store(builder, node, &x);
}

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

// As with any two operands, the shorter decides: slots without a row, or rows without a slot, are
// left out.
static void match_valid_rows(Builder *builder, Value *index, Value *source)
{
    if (index->shape.extent[0] != source->shape.extent[0] ||
        index->valid.extent[0] == source->valid.extent[0])
        return;
    Value *longer = index->valid.extent[0] > source->valid.extent[0] ? index : source;
    Shape valid = longer->valid;
    valid.extent[0] = min_i64(index->valid.extent[0], source->valid.extent[0]);
    *longer = builder_view(builder, *longer, &longer->shape, NULL, &valid);
}

static bool scatter(Builder *builder, Value cache, Value index, Value source)
{
    if (!check_store(builder, "scatter", &source, &cache) ||
        !builder_check_operand(builder, "scatter", &index))
        return false;
    match_valid_rows(builder, &index, &source);
    if (!builder_ok(builder) || !check_rows(builder, &cache, &index, &source))
        return false;
    const int64_t rows = shape_elements(&index.valid);
    if (rows == 0 || value_is_empty(&source))
        return true;
    builder->table_bytes += rows * (int64_t)sizeof(int64_t);
    if (builder->table_bytes > MAX_TABLE_BYTES)
        return BUILDER_FAIL(builder, "scatter: the kernel's slots pass the limit of 1 GiB");
    int64_t *slots = ARENA_NEW(&builder->graph->arena, int64_t, (size_t)rows);
    const Node node = {.kind = NODE_SCATTER,
                       .extent = {2, {rows, shape_elements(&source.valid) / rows}},
                       .tensor = cache.tensor,
                       .slots = slots};
    return read_slots(builder, &cache, builder_take(builder, &index, &index.valid), &node.extent,
                      slots) &&
           add_store(builder, node, &source);
}

Results rule_assemble(Builder *builder, const Call *call)
{
    builder_assemble(builder, call_value(call, "x"), call_shape(call, "offsets"),
                     call_value(call, "destination"), call_flag(call, "add"));
    return NO_RESULTS;
}

Results rule_scatter(Builder *builder, const Call *call)
{
    const Value cache = call_value(call, "cache");
    scatter(builder, cache, call_value(call, "index"), call_value(call, "source"));
    return value_result(cache);
}
