#include "frontend/lower/rewrite/derive.h"

static NodeId derive_view(Rewriter *rw, NodeKind kind, NodeId x, const Shape *extent)
{
    Node view = derived_node(rw, kind, x, &x, 1);
    if (shape_equal(&view.extent, extent))
        return x;
    view.extent = *extent;
    return add_node(rw, &view);
}

NodeId derive_reshape(Rewriter *rw, NodeId x, Shape extent)
{
    return derive_view(rw, NODE_RESHAPE, x, &extent);
}

NodeId derive_expand(Rewriter *rw, NodeId x, Shape extent)
{
    return derive_view(rw, NODE_EXPAND, x, &extent);
}

NodeId derive_transpose(Rewriter *rw, NodeId x, int32_t axis, int32_t other_axis)
{
    if (axis == other_axis)
        return x;
    Node swapped = derived_node(rw, NODE_TRANSPOSE, x, &x, 1);
    swapped.axis = axis;
    swapped.other_axis = other_axis;
    swapped.extent.extent[axis] = extent_of(rw, x).extent[other_axis];
    swapped.extent.extent[other_axis] = extent_of(rw, x).extent[axis];
    return add_node(rw, &swapped);
}

NodeId derive_slice(Rewriter *rw, NodeId x, int32_t axis, int64_t first, int64_t count)
{
    Node view = derived_node(rw, NODE_VIEW, x, &x, 1);
    if (count == view.extent.extent[axis])
        return x;
    memset(view.offset, 0, sizeof view.offset);
    view.offset[axis] = first;
    view.extent.extent[axis] = count;
    return add_node(rw, &view);
}

NodeId derive_cat(Rewriter *rw, const NodeId *parts, uint32_t count, int32_t axis)
{
    if (count == 1)
        return parts[0];
    int64_t *starts = ARENA_NEW(rw->arena, int64_t, count + 1);
    starts[0] = 0;
    for (uint32_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + extent_of(rw, parts[i]).extent[axis];
    Node cat = derived_node(rw, NODE_CAT, parts[0], parts, count);
    cat.axis = axis;
    cat.part_starts = starts;
    cat.extent.extent[axis] = starts[count];
    return add_node(rw, &cat);
}

static NodeId derive_filling(Rewriter *rw, NodeId like, int32_t axis, int64_t count, Number value)
{
    Node full = derived_node(rw, NODE_FULL, like, NULL, 0);
    full.extent.extent[axis] = count;
    full.value = number_round(value, full.dtype);
    return add_node(rw, &full);
}

NodeId derive_pad(Rewriter *rw, NodeId x, int32_t axis, int64_t before, int64_t after, Number value)
{
    NodeId parts[3];
    uint32_t count = 0;
    if (before)
        parts[count++] = derive_filling(rw, x, axis, before, value);
    parts[count++] = x;
    if (after)
        parts[count++] = derive_filling(rw, x, axis, after, value);
    return derive_cat(rw, parts, count, axis);
}

NodeId derive_places(Rewriter *rw, NodeId x, int32_t axis)
{
    Node ramp = derived_node(rw, NODE_ARANGE, x, NULL, 0);
    Shape along = ramp.extent;
    for (int32_t other = 0; other < along.rank; other++)
        along.extent[other] = other == axis ? along.extent[axis] : 1;
    ramp.dtype = DTYPE_INT32;
    ramp.extent = (Shape){1, {along.extent[axis]}};
    return derive_reshape(rw, add_node(rw, &ramp), along);
}

static NodeId derive_elementwise(Rewriter *rw, Opcode op, DType dtype, const NodeId *inputs,
                                 uint32_t count)
{
    Node node = derived_node(rw, NODE_ELEMENTWISE, inputs[0], inputs, count);
    node.op = op;
    node.dtype = dtype;
    node.in_formula = rw->original.kind == NODE_ELEMENTWISE && rw->original.in_formula;
    for (uint32_t i = 1; i < count; i++) {
        const Shape other = extent_of(rw, inputs[i]);
        if (node.extent.rank == 0)
            node.extent = other;
        for (int32_t axis = 0; axis < other.rank; axis++)
            node.extent.extent[axis] = max_i64(node.extent.extent[axis], other.extent[axis]);
    }
    return add_node(rw, &node);
}

NodeId derive_cast(Rewriter *rw, NodeId x, DType dtype)
{
    return dtype_of(rw, x) == dtype ? x : derive_elementwise(rw, OP_VCAST, dtype, &x, 1);
}

NodeId derive_bitcast(Rewriter *rw, NodeId x, DType dtype)
{
    return dtype_of(rw, x) == dtype ? x : derive_elementwise(rw, OP_VCOPY, dtype, &x, 1);
}

NodeId derive_binary(Rewriter *rw, Opcode op, NodeId a, NodeId b)
{
    const DType dtype = opcode_table[op].form == OPERANDS_COMPARE ? DTYPE_INT8 : dtype_of(rw, a);
    return derive_elementwise(rw, op, dtype, (const NodeId[]){a, b}, 2);
}

NodeId derive_select(Rewriter *rw, NodeId condition, NodeId a, NodeId b)
{
    return derive_elementwise(rw, OP_VSELECT, dtype_of(rw, a), (const NodeId[]){condition, a, b},
                              3);
}

NodeId derive_reduce(Rewriter *rw, Opcode op, NodeId x, int32_t axis)
{
    Node node = derived_node(rw, NODE_REDUCE, x, &x, 1);
    node.op = op;
    node.axis = axis;
    node.extent.extent[axis] = 1;
    return add_node(rw, &node);
}

NodeId derive_lines(Rewriter *rw, NodeId x, int32_t axis)
{
    const Shape extent = extent_of(rw, x);
    Shape lines = {axis == extent.rank - 1 ? 2 : 3, {1, extent.extent[axis], 1}};
    for (int32_t other = 0; other < extent.rank; other++)
        if (other != axis)
            lines.extent[other < axis ? 0 : 2] *= extent.extent[other];
    return derive_reshape(rw, x, lines);
}

NodeId derive_parts(Rewriter *rw, NodeId lines, int64_t length, Number value)
{
    Shape parts = extent_of(rw, lines);
    const int64_t whole = parts.extent[1], count = ceil_div(whole, length);
    parts.extent[0] *= count;
    parts.extent[1] = length;
    return derive_reshape(rw, derive_pad(rw, lines, 1, 0, count * length - whole, value), parts);
}

NodeId derive_joined(Rewriter *rw, NodeId parts, int64_t outer)
{
    Shape lines = extent_of(rw, parts);
    lines.extent[1] *= lines.extent[0] / outer;
    lines.extent[0] = outer;
    return derive_reshape(rw, parts, lines);
}
