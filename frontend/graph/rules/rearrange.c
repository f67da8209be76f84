#include "frontend/graph/rules/rearrange.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/undefined.h"
#include "frontend/graph/rules/views.h"

Results rule_copy(Builder *builder, const Call *call)
{
    return value_result(builder_transpose(builder, call_value(call, "x"), 0, 0));
}

static bool read_order(Builder *builder, const Value *x, const Shape *axes, int32_t *order)
{
    uint32_t named = 0;
    for (int32_t place = 0; place < axes->rank; place++) {
        if (!builder_check_axis(builder, "permute", x, axes->extent[place], &order[place]))
            return false;
        named |= 1U << order[place];
    }
    return (axes->rank == x->shape.rank && named + 1 == 1U << axes->rank) ||
           BUILDER_FAIL(builder, "permute: %s must name each axis of %s once",
                        shape_text(axes).text, value_text(builder, x).text);
}

// The axes are put in place from the last, since moving that one is slow, and so is done only once.
static Value permute(Builder *builder, Value x, const Shape *axes)
{
    int32_t order[MAX_RANK] = {0}, place_of[MAX_RANK] = {0}, axis_at[MAX_RANK] = {0};
    if (!read_order(builder, &x, axes, order))
        return NO_VALUE;
    for (int32_t axis = 0; axis < axes->rank; axis++)
        place_of[axis] = axis_at[axis] = axis;
    Value moved = builder_with_rank(builder, x, x.shape.rank);
    for (int32_t place = axes->rank - 1; place > 0; place--) {
        const int32_t from = place_of[order[place]];
        if (from == place)
            continue;
        moved = builder_transpose(builder, moved, from, place);
        axis_at[from] = axis_at[place];
        place_of[axis_at[from]] = from;
    }
    return moved;
}

Results rule_permute(Builder *builder, const Call *call)
{
    return value_result(permute(builder, call_value(call, "x"), call_shape(call, "axes")));
}

// The valid part grows by as much as the shape does.
static Value pad(Builder *builder, Value x, const Shape *shape, Number value)
{
    if (!builder_check_shape(builder, "pad", shape))
        return NO_VALUE;
    if (shape->rank != x.shape.rank || !shape_within(&x.shape, shape))
        return BUILDER_REFUSE(builder,
                              "pad: the shape %s must have the axes of %s, and none shorter; use "
                              "view to cut",
                              shape_text(shape).text, value_text(builder, &x).text);
    Value framed = builder_with_rank(builder, x, shape->rank);
    for (int32_t axis = 0; axis < shape->rank; axis++)
        framed.shape.extent[axis] =
            x.valid.extent[axis] + shape->extent[axis] - x.shape.extent[axis];
    Value padded = builder_fill_padding(builder, framed, value);
    padded.shape = *shape;
    return padded;
}

Results rule_pad(Builder *builder, const Call *call)
{
    const Arg *value = call_arg(call, "value");
    return value_result(pad(builder, call_value(call, "x"), call_shape(call, "shape"),
                            value->type == ARG_NONE ? integer_number(0) : value->number));
}

// An element is valid if all its bytes are.
static Value bitcast(Builder *builder, Value x, DType dtype)
{
    const int32_t last = x.shape.rank - 1;
    const int64_t from_bytes = dtype_bytes(x.dtype), to_bytes = dtype_bytes(dtype);
    if (x.dtype == dtype)
        return builder_with_rank(builder, x, x.shape.rank);
    if (dtype == DTYPE_BOOL) // The bitwise ops need every bool to be 0 or 1.
        return builder_cast(builder, bitcast(builder, x, DTYPE_UINT8), dtype, ROUND_DEFAULT, false);
    if (from_bytes == to_bytes)
        return builder_retype(builder, x, dtype);
    if (x.shape.extent[last] * from_bytes % to_bytes != 0)
        return BUILDER_REFUSE(builder,
                              "bitcast: a row of %s has %" PRId64 " bytes, which make no whole "
                              "number of %s; view a multiple of %" PRId64 " columns",
                              value_text(builder, &x).text, x.shape.extent[last] * from_bytes,
                              dtype_names[dtype], to_bytes / from_bytes);
    Shape shape = x.shape, used = x.valid;
    Node node = {.kind = NODE_BITCAST, .dtype = dtype, .extent = x.valid, .input_count = 1};
    shape.extent[last] = x.shape.extent[last] * from_bytes / to_bytes;
    node.extent.extent[last] = x.valid.extent[last] * from_bytes / to_bytes;
    used.extent[last] = node.extent.extent[last] * to_bytes / from_bytes;
    const NodeId input = builder_take(builder, &x, &used);
    node.inputs = &input;
    return builder_emit(builder, &node, &shape);
}

Results rule_bitcast(Builder *builder, const Call *call)
{
    return value_result(bitcast(builder, call_value(call, "x"), call_dtype(call, "dtype", 0)));
}
