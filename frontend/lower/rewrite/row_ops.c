#include "frontend/lower/rewrite/row_ops.h"

#include "frontend/lower/rewrite/long_rows.h"
#include "frontend/lower/rewrite/sorts.h"

// A row of 4-byte elements, with a result and the next row on its way, takes this much of UB for
// each element.
enum { ROW_BYTES_PER_ELEMENT = 16 };

// Applies the original's op to x instead, along `axis`, where the result has this length.
static NodeId derive_same_op(Rewriter *rw, NodeId x, int32_t axis, int64_t length)
{
    Node node = rw->original;
    node.inputs = &x;
    node.axis = axis;
    node.extent = extent_of(rw, x);
    node.extent.extent[axis] = length;
    if (node.kind != NODE_ARG_REDUCE)
        node.dtype = dtype_of(rw, x);
    return add_node(rw, &node);
}

// Scans and products ------------------------------------------------------------------------------

static NodeId derive_widened(Rewriter *rw, NodeId x)
{
    return derive_cast(rw, x, dtype_accumulator(dtype_of(rw, x)));
}

static int64_t block_length(const Shape *extent, int32_t axis)
{
    return scan_block_length(axis == extent->rank - 1);
}

// Each block is scanned alone, and then takes in the scanned totals of the blocks before it.
static NodeId derive_scan(Rewriter *rw, NodeId x, int32_t axis)
{
    const Shape extent = extent_of(rw, x);
    const int64_t length = extent.extent[axis], block = block_length(&extent, axis);
    const DType dtype = dtype_of(rw, x);
    if (length <= block)
        return derive_cast(rw, derive_same_op(rw, derive_widened(rw, x), axis, length), dtype);

    rewriter_untile(rw);
    const bool adds = rw->original.op == OP_SCUMSUM;
    const Number identity = real_number(adds ? -0.0 : 1.0); // Adding +0 would change a -0.
    const NodeId lines = derive_lines(rw, x, axis);
    const int64_t outer = extent_of(rw, lines).extent[0];
    const NodeId blocks =
        derive_scan(rw, derive_widened(rw, derive_parts(rw, lines, block, identity)), 1);
    const NodeId totals = derive_joined(rw, derive_slice(rw, blocks, 1, block - 1, 1), outer);
    const NodeId running =
        derive_scan(rw, derive_slice(rw, totals, 1, 0, ceil_div(length, block) - 1), 1);
    const NodeId before = derive_parts(rw, derive_pad(rw, running, 1, 1, 0, identity), 1, identity);
    const NodeId scanned =
        derive_cast(rw, derive_binary(rw, adds ? OP_VADD : OP_VMUL, before, blocks), dtype);
    return derive_reshape(rw, derive_slice(rw, derive_joined(rw, scanned, outer), 1, 0, length),
                          extent);
}

static NodeId derive_prod(Rewriter *rw, NodeId x, int32_t axis)
{
    const Shape extent = extent_of(rw, x);
    const int64_t block = block_length(&extent, axis);
    if (extent.extent[axis] <= block)
        return derive_cast(rw, derive_same_op(rw, derive_widened(rw, x), axis, 1),
                           rw->original.dtype);

    rewriter_untile(rw);
    const NodeId lines = derive_lines(rw, x, axis);
    const NodeId blocks = derive_widened(rw, derive_parts(rw, lines, block, integer_number(1)));
    const NodeId products = derive_same_op(rw, blocks, 1, 1);
    return derive_prod(rw, derive_joined(rw, products, extent_of(rw, lines).extent[0]), 1);
}

// Sums and extremes -------------------------------------------------------------------------------

static Number reduction_identity(Opcode op, DType dtype)
{
    if (op == OP_VSUM)
        return real_number(-0.0); // Adding +0 would change a -0.
    if (dtype_is_float(dtype))
        return real_number(op == OP_VAMAX ? -HUGE_VAL : HUGE_VAL);
    return integer_number(op == OP_VAMAX ? INT32_MIN : INT32_MAX);
}

static NodeId derive_spread_reduce(const Target *target, Rewriter *rw, NodeId x, int32_t axis)
{
    const int64_t length = reduction_part_length(target, rw, x, axis);
    if (length == extent_of(rw, x).extent[axis])
        return add_node(rw, &rw->original);

    const Opcode op = rw->original.op;
    const NodeId lines = derive_lines(rw, x, axis);
    const NodeId parts = derive_parts(rw, lines, length, reduction_identity(op, dtype_of(rw, x)));
    const NodeId partial = derive_reduce(rw, op, derive_widened(rw, parts), 1);
    const NodeId whole =
        derive_reduce(rw, op, derive_joined(rw, partial, extent_of(rw, lines).extent[0]), 1);
    return derive_reshape(rw, derive_cast(rw, whole, rw->original.dtype), rw->original.extent);
}

// Reductions with an index ------------------------------------------------------------------------

static Opcode extreme_op(const Rewriter *rw)
{
    return rw->original.op == OP_VARGMAX ? OP_VAMAX : OP_VAMIN;
}

static NodeId derive_comparable(Rewriter *rw, NodeId x)
{
    return set_has(opcode_table[OP_VEQ].dtypes, dtype_of(rw, x)) ? x : derive_widened(rw, x);
}

// Gives the lowest of the places whose value is the extreme. If that is a NaN, it equals nothing.
static NodeId derive_first_extreme(Rewriter *rw, NodeId values, NodeId places, int32_t axis)
{
    const NodeId extreme = derive_reduce(rw, extreme_op(rw), values, axis);
    const NodeId nowhere = add_scalar(rw, DTYPE_INT32, integer_number(INT32_MAX));
    NodeId found = derive_select(rw, derive_binary(rw, OP_VEQ, values, extreme), places, nowhere);
    if (dtype_is_float(dtype_of(rw, values)))
        found = derive_select(rw, derive_binary(rw, OP_VNE, values, values), places, found);
    return derive_reduce(rw, OP_VAMIN, found, axis);
}

// The chip's reductions carry an index only along rows of floats.
static NodeId derive_place_of_extreme(Rewriter *rw, NodeId x, int32_t axis)
{
    if (axis == extent_of(rw, x).rank - 1 && dtype_is_float(dtype_of(rw, x)))
        return derive_same_op(rw, x, axis, 1);
    return derive_first_extreme(rw, x, derive_places(rw, x, axis), axis);
}

static NodeId derive_arg_reduce(const Target *target, Rewriter *rw, NodeId x, int32_t axis)
{
    const Shape extent = extent_of(rw, x);
    const int64_t capacity = row_capacity(target, ROW_BYTES_PER_ELEMENT);
    const int64_t length = axis == extent.rank - 1
                               ? part_length(target, rw, &extent, capacity / 2, capacity)
                               : reduction_part_length(target, rw, x, axis);
    if (length == extent.extent[axis])
        return derive_place_of_extreme(rw, derive_comparable(rw, x), axis);

    rewriter_untile(rw);
    const NodeId lines = derive_lines(rw, x, axis);
    const int64_t rows = extent_of(rw, lines).extent[0];
    const Number worst = real_number(extreme_op(rw) == OP_VAMAX ? -HUGE_VAL : HUGE_VAL);
    // The copy lets both reductions fuse with one load.
    const NodeId parts =
        derive_comparable(rw, add_copy(rw, derive_parts(rw, lines, length, worst)));
    const NodeId within = derive_joined(rw, derive_place_of_extreme(rw, parts, 1), rows);
    const NodeId extremes = derive_joined(rw, derive_reduce(rw, extreme_op(rw), parts, 1), rows);
    const NodeId ordinals = derive_places(rw, within, 1);
    const NodeId starts =
        derive_binary(rw, OP_VMUL, ordinals, add_scalar(rw, DTYPE_INT32, integer_number(length)));
    return derive_first_extreme(rw, extremes, derive_binary(rw, OP_VADD, within, starts), 1);
}

// Compaction --------------------------------------------------------------------------------------

static NodeId derive_compact(const Target *target, Rewriter *rw, NodeId x)
{
    const Shape extent = extent_of(rw, x), kept = rw->original.extent;
    const int64_t capacity = row_capacity(target, ROW_BYTES_PER_ELEMENT);
    if (shape_cols(&extent) <= capacity)
        return add_node(rw, &rw->original);

    rewriter_untile(rw);
    const int64_t length = part_length(target, rw, &extent, 0, capacity);
    const NodeId lines = derive_lines(rw, x, extent.rank - 1);
    const NodeId parts = derive_same_op(rw, derive_parts(rw, lines, length, integer_number(0)), 1,
                                        length / rw->original.step);
    return derive_slice(rw, derive_joined(rw, parts, extent_of(rw, lines).extent[0]), 1, 0,
                        shape_cols(&kept));
}

// The pass ----------------------------------------------------------------------------------------

// It returns a node with the original's elements, in any shape.
static NodeId derive_fitting(const Target *target, Rewriter *rw, SortMemo *last_sort)
{
    const Node *node = &rw->original;
    switch (node->kind) {
    case NODE_SORT:
    case NODE_ARGSORT:
        return derive_sort(target, rw, last_sort);
    case NODE_REDUCE:
        return derive_spread_reduce(target, rw, node->inputs[0], node->axis);
    case NODE_ARG_REDUCE:
        return derive_arg_reduce(target, rw, node->inputs[0], node->axis);
    case NODE_PROD:
        return derive_prod(rw, node->inputs[0], node->axis);
    case NODE_SCAN:
        return derive_scan(rw, node->inputs[0], node->axis);
    case NODE_COMPACT:
        return derive_compact(target, rw, node->inputs[0]);
    default:
        return add_node(rw, node);
    }
}

Dataflow fit_row_ops(const Target *target, const Dataflow *flow, Arena *arena)
{
    Rewriter rw = rewriter_of(flow, arena);
    SortMemo last_sort = {.next_id = NO_INDEX};
    while (rewriter_next(&rw)) {
        const NodeId id = derive_fitting(target, &rw, &last_sort);
        rewriter_replace(
            &rw, node_is_row_op(&rw.original) ? derive_reshape(&rw, id, rw.original.extent) : id);
    }
    return rewriter_finish(&rw);
}
