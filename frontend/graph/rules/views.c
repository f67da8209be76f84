#include "frontend/graph/rules/views.h"

#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/padding.h"

NodeId builder_take(Builder *builder, const Value *x, const Shape *extent)
{
    return builder_take_box(builder, x, extent, NULL);
}

NodeId builder_take_as(Builder *builder, const Value *x, const Shape *extent)
{
    const NodeId whole = builder_take(builder, x, &x->valid);
    if (whole == NO_INDEX || shape_equal(extent, &x->valid))
        return whole;
    return builder_add_node(builder, &(Node){.kind = NODE_RESHAPE,
                                             .dtype = x->dtype,
                                             .extent = *extent,
                                             .input_count = 1,
                                             .inputs = &whole});
}

Value builder_seen_as(const Builder *builder, const Value *x, NodeId node, const Shape *shape,
                      const Shape *valid)
{
    if (!builder_ok(builder))
        return NO_VALUE;
    return (Value){.kind = VALUE_NODE,
                   .dtype = x->dtype,
                   .shape = *shape,
                   .valid = *valid,
                   .node = node,
                   .tensor = x->tensor};
}

Value builder_with_rank(Builder *builder, Value x, int32_t rank)
{
    const Shape shape = shape_with_rank(&x.shape, rank), valid = shape_with_rank(&x.valid, rank);
    return builder_seen_as(builder, &x, builder_take_as(builder, &x, &valid), &shape, &valid);
}

static bool check_rank(Builder *builder, const Value *x, const char *what, const Shape *list)
{
    return !list || list->rank == x->shape.rank ||
           BUILDER_FAIL(builder, "view: %s %s must have one entry per axis of %s", what,
                        shape_text(list).text, value_text(builder, x).text);
}

// A window may lie wholly past the end, and is then empty. But once offsets can come from data,
// that is how a bad block number would look, so the kernel must ask for it with a valid of 0.
static bool check_offsets(Builder *builder, const Value *x, const Shape *offsets, bool may_be_past)
{
    for (int32_t axis = 0; axis < offsets->rank; axis++) {
        const int64_t offset = offsets->extent[axis];
        if (offset >= 0 && (may_be_past || offset < x->shape.extent[axis]))
            continue;
        BUILDER_FAIL(builder, "view: offset %" PRId64 " is out of range on axis %" PRId32 " of %s",
                     offset, axis, value_text(builder, x).text);
        builder_cite_last_read(builder);
        return offset >= 0 &&
               diag_append(builder->diag, "; if an empty view is meant, give it a valid of 0");
    }
    return true;
}

static bool check_valid(Builder *builder, const Value *x, const Shape *valid, const Shape *shape,
                        const Shape *offsets, const Shape *available)
{
    // An empty view exposes nothing, so only its own shape bounds it.
    const Shape *most = shape_elements(valid) == 0 ? shape : available;
    for (int32_t axis = 0; axis < valid->rank; axis++)
        if (valid->extent[axis] < 0 || valid->extent[axis] > most->extent[axis]) {
            BUILDER_FAIL(builder,
                         "view: valid %s is out of range: the window %s at %s of %s holds %s",
                         shape_text(valid).text, shape_text(shape).text, shape_text(offsets).text,
                         value_text(builder, x).text, shape_text(available).text);
            return builder_cite_last_read(builder);
        }
    return true;
}

Value builder_view(Builder *builder, Value x, const Shape *shape, const Shape *offsets,
                   const Shape *valid)
{
    const Shape origin = {.rank = x.shape.rank};
    offsets = offsets ? offsets : &origin;
    if (!builder_check_operand(builder, "view", &x) ||
        !builder_check_shape(builder, "view", shape) || !check_rank(builder, &x, "shape", shape) ||
        !check_rank(builder, &x, "offsets", offsets) || !check_rank(builder, &x, "valid", valid))
        return NO_VALUE;
    if (builder->graph->allows_undefined)
        return builder_unchecked_view(builder, &x, shape, offsets, valid);
    const bool may_be_past = x.tensor == NO_INDEX || builder->last_read.tensor == NO_INDEX ||
                             shape_elements(valid ? valid : shape) == 0;
    if (!check_offsets(builder, &x, offsets, may_be_past))
        return NO_VALUE;

    Shape available = origin;
    for (int32_t axis = 0; axis < origin.rank; axis++)
        available.extent[axis] =
            clamp_i64(x.valid.extent[axis] - offsets->extent[axis], 0, shape->extent[axis]);
    if (valid && !check_valid(builder, &x, valid, shape, offsets, &available))
        return NO_VALUE;
    valid = valid ? valid : &available;
    return builder_seen_as(builder, &x, builder_take_box(builder, &x, valid, offsets), shape,
                           valid);
}

static Shape with_axes_swapped(const Shape *shape, int32_t axis, int32_t other_axis)
{
    Shape swapped = *shape;
    swapped.extent[axis] = shape->extent[other_axis];
    swapped.extent[other_axis] = shape->extent[axis];
    return swapped;
}

Value builder_transpose(Builder *builder, Value x, int64_t axis, int64_t other_axis)
{
    Node node = {.kind = NODE_TRANSPOSE, .dtype = x.dtype, .input_count = 1};
    if (!builder_check_operand(builder, "transpose", &x) ||
        !builder_check_axis(builder, "transpose", &x, axis, &node.axis) ||
        !builder_check_axis(builder, "transpose", &x, other_axis, &node.other_axis))
        return NO_VALUE;
    const NodeId input = builder_take(builder, &x, &x.valid);
    const Shape shape = with_axes_swapped(&x.shape, node.axis, node.other_axis);
    node.extent = with_axes_swapped(&x.valid, node.axis, node.other_axis);
    if (node.axis == node.other_axis)
        node.kind = NODE_COPY;
    node.inputs = &input;
    return builder_emit(builder, &node, &shape);
}

static bool check_joinable(Builder *builder, const Value *first, const Value *part, int32_t axis)
{
    if (!builder_check_operand(builder, "cat", part))
        return false;
    if (part->dtype != first->dtype)
        return BUILDER_FAIL(builder, "cat: %s and %s differ in dtype; cast one of them",
                            value_text(builder, first).text, value_text(builder, part).text);
    Shape others = part->shape;
    others.extent[axis] = first->shape.extent[axis];
    return shape_equal(&others, &first->shape) ||
           BUILDER_FAIL(builder, "cat: %s and %s must agree on every axis but axis %" PRId32,
                        value_text(builder, first).text, value_text(builder, part).text, axis);
}

static void cut_across(Shape *valid, const Value *part, int32_t axis)
{
    for (int32_t other = 0; other < valid->rank; other++)
        if (other != axis)
            valid->extent[other] = min_i64(valid->extent[other], part->valid.extent[other]);
}

// Across the axis, the result is valid where every part that contributes is; or, if none does,
// where all are.
static bool joined_shapes(Builder *builder, const Value *parts, size_t count, int32_t axis,
                          Shape *shape, Shape *valid)
{
    *shape = parts[0].shape;
    shape->extent[axis] = 0;
    *valid = *shape;
    for (const Value *part = parts; part < parts + count; part++) {
        if (!check_joinable(builder, parts, part, axis))
            return false;
        shape->extent[axis] = add_saturating(shape->extent[axis], part->shape.extent[axis]);
        valid->extent[axis] = add_saturating(valid->extent[axis], part->valid.extent[axis]);
    }
    for (const Value *part = parts; part < parts + count; part++)
        if (part->valid.extent[axis] > 0 || valid->extent[axis] == 0)
            cut_across(valid, part, axis);
    return builder_check_shape(builder, "cat", shape);
}

Value builder_cat(Builder *builder, const Value *parts, size_t count, int64_t axis)
{
    if (count == 0)
        return BUILDER_REFUSE(builder, "cat: the list is empty");
    Node node = {.kind = NODE_CAT, .dtype = parts[0].dtype};
    Shape shape;
    if (!builder_check_operand(builder, "cat", parts) ||
        !builder_check_axis(builder, "cat", parts, axis, &node.axis) ||
        !joined_shapes(builder, parts, count, node.axis, &shape, &node.extent))
        return NO_VALUE;

    NodeId *inputs = MEM_NEW(NodeId, count);
    int64_t *starts = ARENA_NEW(&builder->graph->arena, int64_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        Shape piece = node.extent;
        piece.extent[node.axis] = parts[i].valid.extent[node.axis];
        const NodeId input = builder_take(builder, &parts[i], &piece);
        if (input == NO_INDEX)
            continue;
        starts[node.input_count + 1] = starts[node.input_count] + piece.extent[node.axis];
        inputs[node.input_count++] = input;
    }
    node.inputs = inputs;
    node.part_starts = starts;
    const Value joined = node.input_count == 1
                             ? builder_seen_as(builder, parts, inputs[0], &shape, &node.extent)
                             : builder_emit(builder, &node, &shape);
    free(inputs);
    return joined;
}

static bool can_expand(const Shape *from, const Shape *to)
{
    if (from->rank > to->rank)
        return false;
    const Shape padded = shape_with_rank(from, to->rank);
    for (int32_t axis = 0; axis < to->rank; axis++)
        if (padded.extent[axis] != 1 && padded.extent[axis] != to->extent[axis])
            return false;
    return true;
}

Value builder_expand(Builder *builder, Value x, const Shape *shape)
{
    if (!builder_check_operand(builder, "expand", &x) ||
        !builder_check_shape(builder, "expand", shape))
        return NO_VALUE;
    if (!can_expand(&x.shape, shape))
        return BUILDER_REFUSE(builder, "expand: %s cannot become %s; only axes of length 1 repeat",
                              value_text(builder, &x).text, shape_text(shape).text);
    x = builder_with_rank(builder, x, shape->rank);
    Node node = {.kind = NODE_EXPAND,
                 .dtype = x.dtype,
                 .extent = x.valid,
                 .input_count = 1,
                 .inputs = &x.node};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (x.shape.extent[axis] == 1)
            node.extent.extent[axis] *= shape->extent[axis];
    return shape_equal(&node.extent, &x.valid)
               ? builder_seen_as(builder, &x, x.node, shape, &x.valid)
               : builder_emit(builder, &node, shape);
}

Results rule_view(Builder *builder, const Call *call)
{
    return value_result(builder_view(builder, call_value(call, "x"), call_shape(call, "shape"),
                                     call_shape(call, "offsets"), call_shape(call, "valid")));
}

Results rule_transpose(Builder *builder, const Call *call)
{
    if (call_arg(call, "axis")->type != call_arg(call, "other_axis")->type)
        BUILDER_FAIL(builder, "transpose swaps two axes: name both, or neither for the last two");
    return value_result(builder_transpose(builder, call_value(call, "x"),
                                          call_integer(call, "axis", -2),
                                          call_integer(call, "other_axis", -1)));
}

// Lays the parts at their static offsets. Only what lies within `valid` need hold data.
static Value cat_in_place(Builder *builder, const Value *parts, size_t count, int64_t axis,
                          const Shape *stated)
{
    int32_t along = 0;
    Shape shape, packed, valid;
    if (!builder_check_operand(builder, "cat", parts) ||
        !builder_check_axis(builder, "cat", parts, axis, &along) ||
        !joined_shapes(builder, parts, count, along, &shape, &packed) ||
        !builder_read_valid(builder, &shape, stated, &valid))
        return NO_VALUE;
    Value *used = MEM_NEW(Value, count);
    int64_t start = 0;
    for (size_t i = 0; i < count; start += parts[i++].shape.extent[along]) {
        Shape part = valid;
        part.extent[along] =
            clamp_i64(valid.extent[along] - start, 0, parts[i].shape.extent[along]);
        used[i] = builder_with_valid(builder, parts[i], &part);
    }
    Value joined = builder_cat(builder, used, count, along);
    free(used);
    joined.valid = valid; // an empty cat has lost its other extents
    return joined;
}

Results rule_cat(Builder *builder, const Call *call)
{
    const Value *parts = call_arg(call, "parts")->values.items;
    const size_t count = call_arg(call, "parts")->values.count;
    const int64_t axis = call_integer(call, "axis", -1);
    const Shape *valid = call_shape(call, "valid");
    return value_result(valid && count ? cat_in_place(builder, parts, count, axis, valid)
                                       : builder_cat(builder, parts, count, axis));
}

// An extent of -1 keeps x's own.
Results rule_expand(Builder *builder, const Call *call)
{
    const Value x = call_value(call, "x");
    Shape shape = *call_shape(call, "shape");
    for (int32_t back = 1; back <= shape.rank && back <= x.shape.rank; back++)
        if (shape.extent[shape.rank - back] == -1)
            shape.extent[shape.rank - back] = x.shape.extent[x.shape.rank - back];
    return value_result(
        builder_with_valid(builder, builder_expand(builder, x, &shape), call_shape(call, "valid")));
}
