#include "frontend/graph/rules/rows.h"

#include "frontend/graph/rules/adaptation.h"
#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/gathers.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/views.h"

// Indices are int32, and the compiler needs room beyond them for padding.
enum { MAX_INDEXED_LENGTH = 1 << 30 };

enum { HALF_BITS = 16 }; // Half of an int32 has this many.

// An op works on the lines of `x` that run along `axis`.
typedef struct {
    Value x;
    int32_t axis;
    NodeId input; // It holds x's valid part, or is NO_INDEX if that is empty.
} Lines;

static int64_t static_length(const Lines *lines)
{
    return lines->x.shape.extent[lines->axis];
}

static int64_t valid_length(const Lines *lines)
{
    return lines->x.valid.extent[lines->axis];
}

static bool find_lines(Builder *builder, Value x, int64_t axis, Lines *lines)
{
    *lines = (Lines){.x = x};
    return builder_check_operand(builder, builder->op->name, &x) &&
           builder_check_axis(builder, builder->op->name, &x, axis, &lines->axis);
}

static bool take_lines(Builder *builder, Lines *lines)
{
    if (!builder_ok(builder) || !builder_check_dtype(builder, &lines->x))
        return false;
    lines->input = builder_take(builder, &lines->x, &lines->x.valid);
    return builder_ok(builder);
}

// Takes the lines of an op that gives indices. A value that has no dtype of its own becomes fp32.
static bool take_indexed_lines(Builder *builder, const Call *call, Lines *lines)
{
    if (!find_lines(builder, call_value(call, "x"), call_integer(call, "axis", -1), lines))
        return false;
    if (valid_length(lines) > MAX_INDEXED_LENGTH)
        return BUILDER_FAIL(builder,
                            "%s: the axis has %" PRId64
                            " elements, and the limit is %d; reshape it "
                            "into shorter rows",
                            builder->op->name, valid_length(lines), MAX_INDEXED_LENGTH);
    if (!set_has(builder->op->dtypes, lines->x.dtype))
        lines->x = builder_adapt(builder, lines->x, DTYPE_FP32);
    return take_lines(builder, lines);
}

// Completes `node`, which has its kind, its dtype and the fields of that kind.
static Value emit_along(Builder *builder, const Lines *lines, Node node, int64_t length,
                        int64_t valid)
{
    Shape shape = lines->x.shape;
    node.extent = lines->x.valid;
    node.axis = lines->axis;
    node.inputs = &lines->input;
    node.input_count = 1;
    shape.extent[node.axis] = length;
    node.extent.extent[node.axis] = valid;
    return builder_emit(builder, &node, &shape);
}

// Reduces each line to one element, which is `of_nothing` if the line has no valid element.
static Value emit_reduction(Builder *builder, const Lines *lines, Node node, int64_t of_nothing)
{
    if (valid_length(lines) > 0)
        return emit_along(builder, lines, node, 1, 1);
    Shape shape = lines->x.shape, valid = lines->x.valid;
    shape.extent[lines->axis] = valid.extent[lines->axis] = 1;
    return builder_view(builder,
                        builder_full(builder, &valid, integer_number(of_nothing), node.dtype),
                        &shape, NULL, NULL);
}

// Only valid elements compete, so fewer than `count` results may be valid.
static Value emit_sorted(Builder *builder, const Lines *lines, NodeKind kind, int64_t count,
                         bool descending)
{
    const Node node = {.kind = kind,
                       .dtype = kind == NODE_SORT ? lines->x.dtype : DTYPE_INT32,
                       .descending = descending};
    return emit_along(builder, lines, node, count, min_i64(count, valid_length(lines)));
}

static Value order_of_halves(Builder *builder, Value halves, int32_t axis, int64_t count,
                             bool descending)
{
    Lines lines = {.x = builder_cast(builder, halves, DTYPE_FP32, ROUND_DEFAULT, false),
                   .axis = axis};
    return take_lines(builder, &lines)
               ? emit_sorted(builder, &lines, NODE_ARGSORT, count, descending)
               : lines.x;
}

// The chip sorts fp32, which holds only half of an int32. Its sort is stable, so one by the low
// halves and then one by the high halves order the whole numbers.
static Value emit_order(Builder *builder, const Lines *lines, int64_t count, bool descending)
{
    if (lines->x.dtype != DTYPE_INT32)
        return emit_sorted(builder, lines, NODE_ARGSORT, count, descending);
    const int32_t axis = lines->axis;
    const Value low = builder_binary(builder, OP_VAND, lines->x, integer_value(UINT16_MAX));
    const Value by_low = order_of_halves(builder, low, axis, static_length(lines), descending);
    const Value high =
        builder_binary(builder, OP_VSHR, builder_gather(builder, lines->x, axis, by_low),
                       integer_value(HALF_BITS));
    return builder_gather(builder, by_low, axis,
                          order_of_halves(builder, high, axis, count, descending));
}

static Results values_and_indices(Builder *builder, const Lines *lines, int64_t count,
                                  bool descending)
{
    Value values, indices;
    if (lines->x.dtype == DTYPE_INT32) {
        indices = emit_order(builder, lines, count, descending);
        values = builder_gather(builder, lines->x, lines->axis, indices);
    } else {
        values = emit_sorted(builder, lines, NODE_SORT, count, descending);
        indices = emit_order(builder, lines, count, descending);
    }
    return (Results){{{ARG_VALUE, .value = values}, {ARG_VALUE, .value = indices}}};
}

Results rule_topk(Builder *builder, const Call *call)
{
    Lines lines;
    if (!take_indexed_lines(builder, call, &lines))
        return NO_RESULTS;
    const int64_t k = call_integer(call, "k", 0);
    if (k < 1 || k > static_length(&lines)) {
        BUILDER_FAIL(builder,
                     "topk: k is %" PRId64 ", and must be from 1 to %" PRId64
                     ", the length of axis %" PRId32 " of %s",
                     k, static_length(&lines), lines.axis, value_text(builder, &lines.x).text);
        return NO_RESULTS;
    }
    return values_and_indices(builder, &lines, k, call_integer(call, "largest", true));
}

Results rule_sort(Builder *builder, const Call *call)
{
    Lines lines;
    if (!take_indexed_lines(builder, call, &lines))
        return NO_RESULTS;
    return values_and_indices(builder, &lines, static_length(&lines),
                              call_flag(call, "descending"));
}

Results rule_argsort(Builder *builder, const Call *call)
{
    Lines lines;
    if (!take_indexed_lines(builder, call, &lines))
        return NO_RESULTS;
    return value_result(
        emit_order(builder, &lines, static_length(&lines), call_flag(call, "descending")));
}

Results rule_arg_reduce(Builder *builder, const Call *call)
{
    Lines lines;
    if (!take_indexed_lines(builder, call, &lines))
        return NO_RESULTS;
    const Node node = {.kind = NODE_ARG_REDUCE, .dtype = DTYPE_INT32, .op = call->op->opcode};
    return value_result(emit_reduction(builder, &lines, node, 0));
}

Results rule_prod(Builder *builder, const Call *call)
{
    Lines lines;
    if (!find_lines(builder, call_value(call, "x"), call_integer(call, "axis", -1), &lines))
        return NO_RESULTS;
    lines.x = builder_adapt(builder, lines.x, DTYPE_FP32);
    if (!take_lines(builder, &lines))
        return NO_RESULTS;
    const Node node = {.kind = NODE_PROD, .dtype = lines.x.dtype};
    return value_result(emit_reduction(builder, &lines, node, 1));
}

// Running sums of comparisons adapt as their sum does.
Results rule_scan(Builder *builder, const Call *call)
{
    Lines lines;
    if (!find_lines(builder, call_value(call, "x"), call_integer(call, "axis", -1), &lines))
        return NO_RESULTS;
    const bool adds = call->op->opcode == OP_SCUMSUM;
    const Adaptation sum = adaptation_of_sum(&lines.x, valid_length(&lines));
    lines.x = builder_adapt(builder, lines.x, adds ? sum.dtype : DTYPE_FP32);
    if (!take_lines(builder, &lines))
        return NO_RESULTS;
    const Node node = {.kind = NODE_SCAN, .dtype = lines.x.dtype, .op = call->op->opcode};
    Value scanned = emit_along(builder, &lines, node, static_length(&lines), valid_length(&lines));
    if (adds) {
        scanned.adapts = lines.x.adapts;
        scanned.range =
            (IntegerRange){sum.range.is_known, fmin(sum.range.low, 0), fmax(sum.range.high, 0)};
    }
    return value_result(scanned);
}

Results rule_compact(Builder *builder, const Call *call)
{
    Lines lines;
    if (!find_lines(builder, call_value(call, "x"), -1, &lines) || !take_lines(builder, &lines))
        return NO_RESULTS;
    const int64_t first = call_integer(call, "first", 0), step = call_integer(call, "step", 0);
    if ((step != 2 && step != 4) || first < 0 || first >= step) {
        BUILDER_FAIL(builder,
                     "compact: the step must be 2 or 4, and the first element kept from 0 to one "
                     "less; here they are %" PRId64 " and %" PRId64,
                     step, first);
        return NO_RESULTS;
    }
    const Node node = {.kind = NODE_COMPACT,
                       .dtype = lines.x.dtype,
                       .first = (int32_t)first,
                       .step = (int32_t)step};
    return value_result(emit_along(builder, &lines, node,
                                   (static_length(&lines) - first + step - 1) / step,
                                   (valid_length(&lines) - first + step - 1) / step));
}
