#include "frontend/graph/rules/stores.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/views.h"

bool builder_check_store(Builder *builder, const char *op, const Value *x, const Value *dest)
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

bool builder_add_store(Builder *builder, const Node *node)
{
    const NodeId id = builder_add_node(builder, node);
    TensorState *state = &builder->tensors.items[node->tensor];
    if (state->first_write == NO_INDEX)
        state->first_write = id;
    state->last_write = id;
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
               ? builder_seen_as(builder, &x, builder_take_as(builder, &x, &valid), &shape, &valid)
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
    if (!builder_check_store(builder, "assemble", &x, &dest))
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
                 .dtype = x.dtype,
                 .input_count = 1,
                 .extent = shape_with_rank(&x.valid, rank),
                 .tensor = dest.tensor,
                 .alias = dest.alias,
                 .atomic_add = atomic_add};
    memcpy(node.offset, within.extent, (size_t)rank * sizeof *node.offset);
    if (!check_bounds(builder, &node, &within, &dest))
        return false;
    const NodeId input = builder_take_as(builder, &x, &node.extent);
    node.inputs = &input;
    return builder_add_store(builder, &node);
}

Results rule_assemble(Builder *builder, const Call *call)
{
    builder_assemble(builder, call_value(call, "x"), call_shape(call, "offsets"),
                     call_value(call, "destination"), call_flag(call, "add"));
    return NO_RESULTS;
}
