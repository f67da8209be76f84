#include "frontend/graph/rules/arithmetic.h"

#include "base/tensor/numeric.h"
#include "frontend/graph/rules/adaptation.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/padding.h"
#include "frontend/graph/rules/views.h"

static bool becomes_infinite(Number number, DType dtype)
{
    return isinf(number_real(number_round(number, dtype))) && !isinf(number_real(number));
}

bool builder_round_number(Builder *builder, const char *op, Number number, DType dtype,
                          Number *rounded)
{
    *rounded = number_round(number, dtype);
    if (!dtype_is_float(dtype) && !number_fits(number, dtype))
        return BUILDER_FAIL(builder, "%s: %s cannot hold %s; cast the operand to fp32 first", op,
                            dtype_names[dtype], number_text(number).text);
    if (becomes_infinite(number, dtype))
        builder_warn(builder, WARNING_OVERFLOW, "%s is too large for %s, and becomes infinite",
                     number_text(number).text, dtype_names[dtype]);
    return true;
}

NodeId builder_scalar(Builder *builder, const char *op, Number number, DType dtype)
{
    Node node = {
        .kind = NODE_SCALAR, .dtype = dtype, .is_too_large = becomes_infinite(number, dtype)};
    return builder_round_number(builder, op, number, dtype, &node.value)
               ? builder_add_node(builder, &node)
               : NO_INDEX;
}

Value builder_full(Builder *builder, const Shape *shape, Number value, DType dtype)
{
    Node node = {.kind = NODE_FULL,
                 .dtype = dtype,
                 .extent = *shape,
                 .is_too_large = becomes_infinite(value, dtype)};
    return builder_round_number(builder, builder->op->name, value, dtype, &node.value)
               ? builder_emit(builder, &node, shape)
               : NO_VALUE;
}

// An op that is made of others has checked its own operands, and gives the others what they take.
static bool check_dtype(Builder *builder, Opcode op, const Value *x)
{
    return op != builder->op->opcode || builder_check_dtype(builder, x);
}

static bool refuse_broadcast(Builder *builder, const Node *node, const Value *operands)
{
    BUILDER_FAIL(builder, "'%s': cannot broadcast", builder->op->name);
    for (uint32_t i = 0; i < node->input_count; i++)
        diag_append(builder->diag, "%s %s", i ? " with" : "",
                    value_text(builder, &operands[i]).text);
    return diag_append(builder->diag, "; counting from the last axis, lengths must be equal or 1");
}

// Only a static length of 1 repeats. On other axes the result is valid where all operands are.
static bool broadcast_shapes(Builder *builder, Node *node, const Value *operands, Shape *shape)
{
    const Value *const end = operands + node->input_count;
    int32_t rank = 0;
    for (const Value *x = operands; x < end; x++)
        rank = x->shape.rank > rank ? x->shape.rank : rank;
    *shape = node->extent = (Shape){.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t length = 1, valid = INT64_MAX;
        for (const Value *x = operands; x < end; x++) {
            const int32_t own = axis - rank + x->shape.rank;
            if (own < 0 || (x->shape.extent[own] == 1 && x->valid.extent[own] == 1))
                continue;
            valid = min_i64(valid, x->valid.extent[own]);
            if (x->shape.extent[own] == 1)
                continue;
            if (length != 1 && length != x->shape.extent[own])
                return refuse_broadcast(builder, node, operands);
            length = x->shape.extent[own];
        }
        shape->extent[axis] = length;
        node->extent.extent[axis] = min_i64(length, valid);
    }
    return true;
}

// Gives the part of x that a result of `extent` uses, at the result's rank.
static NodeId broadcast_input(Builder *builder, const Value *x, const Shape *extent)
{
    Shape used = x->valid;
    for (int32_t axis = 0; axis < used.rank; axis++)
        used.extent[axis] =
            min_i64(used.extent[axis], extent->extent[axis + extent->rank - used.rank]);
    const NodeId cut = builder_take(builder, x, &used);
    if (used.rank == extent->rank)
        return cut;
    return builder_with_rank(builder, builder_seen_as(builder, x, cut, &used, &used), extent->rank)
        .node;
}

Value builder_elementwise(Builder *builder, Node node, const Value *operands, DType number_dtype)
{
    NodeId inputs[MAX_SOURCES] = {0};
    Shape shape;
    node.kind = NODE_ELEMENTWISE;
    node.inputs = inputs;
    if (!builder_ok(builder) || !broadcast_shapes(builder, &node, operands, &shape))
        return NO_VALUE;
    for (uint32_t i = 0; i < node.input_count && shape_elements(&node.extent) > 0; i++)
        inputs[i] =
            operands[i].kind == VALUE_NUMBER
                ? builder_scalar(builder, builder->op->name, operands[i].number, number_dtype)
                : broadcast_input(builder, &operands[i], &node.extent);
    return builder_emit(builder, &node, &shape);
}

bool builder_align_operands(Builder *builder, Value *operands, uint32_t count)
{
    Node node = {.input_count = count};
    Shape shape;
    if (!builder_ok(builder) || !broadcast_shapes(builder, &node, operands, &shape))
        return false;
    for (Value *x = operands; x < operands + count && shape_elements(&node.extent) > 0; x++) {
        if (x->kind == VALUE_NUMBER)
            continue;
        const NodeId used = broadcast_input(builder, x, &node.extent);
        if (!builder_ok(builder))
            return false;
        *x = (Value){.kind = VALUE_NODE,
                     .dtype = x->dtype,
                     .shape = shape_with_rank(&x->shape, shape.rank),
                     .valid = builder->graph->nodes.items[used].extent,
                     .node = used,
                     .tensor = NO_INDEX,
                     .adapts = x->adapts,
                     .range = x->range};
    }
    return true;
}

Value builder_retype(Builder *builder, Value x, DType dtype)
{
    return builder_elementwise(builder, (Node){.op = OP_VCOPY, .dtype = dtype, .input_count = 1},
                               &x, x.dtype);
}

static Value widen(Builder *builder, Value x, DType dtype)
{
    Value wide = builder_cast(builder, x, dtype, ROUND_DEFAULT, false);
    wide.adapts = x.adapts;
    wide.range = x.range;
    return wide;
}

// The range is only a bound, so for int8 and int32, into which release 1 let such a value pass, it
// draws a warning and no refusal.
static bool check_range(Builder *builder, IntegerRange range, DType dtype)
{
    const DTypeInfo *info = dtype_info(dtype);
    if (!range.is_known || dtype_is_float(dtype) || dtype == DTYPE_BOOL ||
        (range.low >= (double)info->lowest && range.high <= (double)info->highest))
        return true;
    const ShortText problem =
        short_printf("a value from %.0f to %.0f meets %s, which cannot hold them all; cast it",
                     range.low, range.high, dtype_names[dtype]);
    if (dtype != DTYPE_INT8 && dtype != DTYPE_INT32 && dtype != DTYPE_INT64)
        return BUILDER_FAIL(builder, "'%s': %s", builder->op->name, problem.text);
    builder_warn(builder, WARNING_OVERFLOW, "%s", problem.text);
    return true;
}

// A mask of -1e9 that meets fp16 scores draws the warning that the number alone would.
static void warn_of_overflow(Builder *builder, IntegerRange range, DType dtype)
{
    const double extreme = -range.low > range.high ? range.low : range.high;
    if (dtype_is_float(dtype) && becomes_infinite(real_number(extreme), dtype))
        builder_warn(builder, WARNING_OVERFLOW,
                     "a value that may reach %g meets %s, in which that is infinite", extreme,
                     dtype_names[dtype]);
}

Value builder_adapt(Builder *builder, Value x, DType dtype)
{
    if (!adapts_to(&x, dtype) || x.dtype == dtype)
        return x;
    warn_of_overflow(builder, x.range, dtype);
    return check_range(builder, x.range, dtype) ? widen(builder, x, dtype) : NO_VALUE;
}

// In arithmetic, a bool counts as a comparison's result does.
static Value as_counted(Builder *builder, Value x)
{
    if (x.kind == VALUE_NUMBER || x.dtype != DTYPE_BOOL)
        return x;
    return as_flag(builder_retype(builder, x, DTYPE_INT8));
}

// Gives the operands that adapt the dtype of their result.
static Adaptation adapt_pair(Builder *builder, Opcode op, Value *a, Value *b)
{
    const Adaptation adaptation = adaptation_of(op, a, b);
    *a = builder_adapt(builder, *a, adaptation.dtype);
    *b = builder_adapt(builder, *b, adaptation.dtype);
    return adaptation;
}

static Value builder_unary(Builder *builder, Opcode op, Value x)
{
    if (op != OP_VABS && x.dtype != DTYPE_INT8)
        x = builder_adapt(builder, x, DTYPE_FP32);
    if (!builder_check_operand(builder, builder->op->name, &x) || !check_dtype(builder, op, &x))
        return NO_VALUE;
    if (x.dtype == DTYPE_INT16) { // Only abs takes it, and the vector unit has no such abs.
        x = builder_with_rank(builder, x, x.shape.rank);
        return builder_binary(builder, OP_VMAX, x,
                              builder_binary(builder, OP_VMUL, x, integer_value(-1)));
    }
    return builder_elementwise(builder, (Node){.op = op, .dtype = x.dtype, .input_count = 1}, &x,
                               x.dtype);
}

// Checks two operands, of which one may be a number, and returns the one that gives the dtype.
static const Value *check_pair(Builder *builder, Opcode op, const Value *a, const Value *b)
{
    const char *name = builder->op->name;
    const Value *typed = a->kind == VALUE_NUMBER ? b : a, *other = typed == a ? b : a;
    if (!builder_check_operand(builder, name, typed))
        return NULL;
    if (other->kind != VALUE_NUMBER && builder_check_operand(builder, name, other))
        builder_check_same_dtype(builder, a, b);
    return builder_ok(builder) && check_dtype(builder, op, typed) ? typed : NULL;
}

// In `total = total + part`, a short part cuts the total short, and what it held beyond is lost.
// A total is known by having come from this same op and line.
static void check_total(Builder *builder, Opcode op, const Value *x, const Value *result)
{
    if (x->kind != VALUE_NODE || x->node == NO_INDEX || !shape_equal(&x->shape, &result->shape) ||
        shape_elements(&result->valid) >= shape_elements(&x->valid))
        return;
    const Node *maker = &builder->graph->nodes.items[x->node];
    if (maker->kind == NODE_ELEMENTWISE && maker->op == op &&
        maker->site.file == builder->site.file && maker->site.line == builder->site.line)
        builder_warn(builder, WARNING_SHRINKING_TOTAL,
                     "'%s' cuts a running result from valid %s to %s, as its other operand is "
                     "short, and the rest is lost; reduce each part before combining it, or gather "
                     "the parts with assemble's {add = true}",
                     builder->op->name, shape_text(&x->valid).text,
                     shape_text(&result->valid).text);
}

DType dtype_for_comparing(DType dtype)
{
    if (dtype_is_float(dtype) || dtype == DTYPE_INT32)
        return dtype;
    return dtype_bytes(dtype) == 1 ? DTYPE_FP16 : DTYPE_FP32;
}

Value builder_binary(Builder *builder, Opcode op, Value a, Value b)
{
    const bool compares = opcode_table[op].form == OPERANDS_COMPARE;
    if (!compares) {
        a = as_counted(builder, a);
        b = as_counted(builder, b);
    }
    const Adaptation adaptation = adapt_pair(builder, op, &a, &b);
    const Value *typed = check_pair(builder, op, &a, &b);
    if (!typed)
        return NO_VALUE;
    const DType dtype = compares ? DTYPE_INT8 : typed->dtype;
    const DType wide = compares ? dtype_for_comparing(typed->dtype) : typed->dtype;
    if (wide != typed->dtype) {
        a = a.kind == VALUE_NUMBER ? a : widen(builder, a, wide);
        b = b.kind == VALUE_NUMBER ? b : widen(builder, b, wide);
    }
    Value result = builder_elementwise(builder, (Node){.op = op, .dtype = dtype, .input_count = 2},
                                       (const Value[]){a, b}, typed->dtype);
    result.adapts = compares ? ADAPTS_TO_ANY : adaptation.adapts;
    result.range = compares ? FLAG_RANGE : adaptation.range;
    if (op == OP_VADD || op == OP_VMAX || op == OP_VMIN) {
        check_total(builder, op, &a, &result);
        check_total(builder, op, &b, &result);
    }
    return result;
}

static Value as_mask(Builder *builder, Value condition)
{
    if (set_has(CONDITION_DTYPES, condition.dtype))
        return condition;
    return builder_binary(builder, OP_VNE, condition, integer_value(0));
}

Value builder_where(Builder *builder, Value condition, Value a, Value b)
{
    if (!builder_check_operand(builder, "where's condition", &condition))
        return NO_VALUE;
    const Adaptation adaptation = adapt_pair(builder, OP_VSELECT, &a, &b);
    DType dtype = adaptation.dtype;
    if (a.kind != VALUE_NUMBER || b.kind != VALUE_NUMBER) {
        const Value *typed = check_pair(builder, OP_VSELECT, &a, &b);
        if (!typed)
            return NO_VALUE;
        dtype = typed->dtype;
    }
    Value chosen =
        builder_elementwise(builder, (Node){.op = OP_VSELECT, .dtype = dtype, .input_count = 3},
                            (const Value[]){as_mask(builder, condition), a, b}, dtype);
    chosen.adapts = adaptation.adapts;
    chosen.range = adaptation.range;
    chosen.keeps_int8 = value_is_flag(&chosen) && (a.keeps_int8 || b.keeps_int8);
    return chosen;
}

Value builder_cast(Builder *builder, Value x, DType dtype, Rounding rounding, bool saturate)
{
    if (!builder_check_operand(builder, "cast", &x))
        return NO_VALUE;
    if (x.dtype == dtype && dtype_is_float(dtype) && rounding != ROUND_DEFAULT &&
        rounding != ROUND_RINT)
        builder_warn(builder, WARNING_IDLE_ROUNDING,
                     "a cast from %s to itself changes nothing, whatever its mode; for whole "
                     "numbers, use round, floor, ceil or trunc",
                     dtype_names[dtype]);
    if (x.dtype == dtype)
        return builder_with_rank(builder, x, x.shape.rank);
    if (dtype == DTYPE_BOOL && value_is_flag(&x))
        return builder_retype(builder, x, dtype);
    if (rounding == ROUND_DEFAULT)
        rounding = dtype_is_float(x.dtype) && !dtype_is_float(dtype) ? ROUND_TRUNC : ROUND_RINT;
    if (rounding == ROUND_ODD && (x.dtype != DTYPE_FP32 || dtype != DTYPE_FP16))
        return BUILDER_REFUSE(builder, "cast: mode odd is only for fp32 to fp16, not %s to %s",
                              dtype_names[x.dtype], dtype_names[dtype]);
    const Node node = {.op = OP_VCAST,
                       .dtype = dtype,
                       .input_count = 1,
                       .rounding = rounding,
                       .saturate = saturate};
    return builder_elementwise(builder, node, &x, x.dtype);
}

// Gives what reducing no elements does. The extremes are finite, so that merging them makes no NaN.
static Number identity(Opcode op, DType dtype)
{
    if (op == OP_VSUM)
        return integer_number(0);
    return number_cast(real_number(op == OP_VAMAX ? -HUGE_VAL : HUGE_VAL), dtype, ROUND_RINT, true,
                       NULL);
}

static Value builder_reduce(Builder *builder, Opcode op, Value x, int64_t axis);

// The vector unit reduces no int16. A sum keeps its low bits, and fp32 holds every extreme.
static Value reduce_widened(Builder *builder, Opcode op, Value x, int32_t axis)
{
    const Value wide =
        widen(builder, x, op == OP_VAMAX || op == OP_VAMIN ? DTYPE_FP32 : DTYPE_INT32);
    return builder_cast(builder, builder_reduce(builder, op, wide, axis), x.dtype, ROUND_DEFAULT,
                        false);
}

static Value builder_reduce(Builder *builder, Opcode op, Value x, int64_t axis)
{
    int32_t along = 0;
    if (!builder_check_operand(builder, builder->op->name, &x) ||
        !builder_check_axis(builder, builder->op->name, &x, axis, &along))
        return NO_VALUE;
    x = as_counted(builder, x);
    const Adaptation adaptation = adaptation_of_sum(&x, op == OP_VSUM ? x.valid.extent[along] : 1);
    x = builder_adapt(builder, x, adaptation.dtype);
    if (!builder_ok(builder) || !check_dtype(builder, op, &x))
        return NO_VALUE;
    if (x.dtype == DTYPE_INT16 && !value_is_empty(&x))
        return reduce_widened(builder, op, x, along);
    Node node = {.kind = NODE_REDUCE,
                 .dtype = x.dtype,
                 .extent = x.valid,
                 .input_count = 1,
                 .op = op,
                 .axis = along};
    Shape shape = x.shape;
    shape.extent[node.axis] = node.extent.extent[node.axis] = 1;
    const NodeId input = builder_take(builder, &x, &x.valid);
    node.inputs = &input;
    Value reduced =
        value_is_empty(&x)
            ? builder_view(builder,
                           builder_full(builder, &node.extent, identity(op, x.dtype), x.dtype),
                           &shape, NULL, NULL)
            : builder_emit(builder, &node, &shape);
    reduced.adapts = x.adapts;
    reduced.range = adaptation.range;
    return reduced;
}

Results rule_full(Builder *builder, const Call *call)
{
    const Shape *shape = call_shape(call, "shape"), *stated = call_shape(call, "valid");
    Shape valid = *shape;
    if (!builder_check_shape(builder, "full", shape) ||
        (stated && !builder_read_valid(builder, shape, stated, &valid)))
        return NO_RESULTS;
    Value full = builder_full(builder, &valid, call_arg(call, "value")->number,
                              call_dtype(call, "dtype", DTYPE_FP32));
    full.shape = *shape;
    return value_result(full);
}

Results rule_unary(Builder *builder, const Call *call)
{
    return value_result(builder_unary(builder, call->op->opcode, call_value(call, "x")));
}

Results rule_binary(Builder *builder, const Call *call)
{
    return value_result(
        builder_binary(builder, call->op->opcode, call_value(call, "a"), call_value(call, "b")));
}

// It is a product, since 0 - x would give +0 for +0.
Results rule_negate(Builder *builder, const Call *call)
{
    return value_result(builder_binary(builder, OP_VMUL, call_value(call, "x"), integer_value(-1)));
}

Results rule_where(Builder *builder, const Call *call)
{
    return value_result(builder_where(builder, call_value(call, "condition"), call_value(call, "a"),
                                      call_value(call, "b")));
}

Results rule_cast(Builder *builder, const Call *call)
{
    return value_result(builder_cast(builder, call_value(call, "x"), call_dtype(call, "dtype", 0),
                                     (Rounding)call_integer(call, "mode", ROUND_DEFAULT),
                                     call_flag(call, "saturate")));
}

Results rule_reduce(Builder *builder, const Call *call)
{
    return value_result(builder_reduce(builder, call->op->opcode, call_value(call, "x"),
                                       call_integer(call, "axis", -1)));
}
