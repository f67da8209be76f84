#include "frontend/graph/rules/arithmetic.h"

#include "base/tensor/numeric.h"
#include "frontend/graph/rules/adaptation.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/padding.h"
#include "frontend/graph/rules/views.h"

static bool round_number(Builder *builder, const char *op, Number number, DType dtype,
                         Number *rounded)
{
    *rounded = number_round(number, dtype);
    if (!dtype_is_float(dtype) && !number_fits(number, dtype))
        return BUILDER_FAIL(builder, "%s: %s cannot hold %s; cast the operand to fp32 first", op,
                            dtype_names[dtype], number_text(number).text);
    if (isinf(number_real(*rounded)) && !isinf(number_real(number)))
        builder_warn(builder, WARNING_OVERFLOW, "%s is too large for %s, and becomes infinite",
                     number_text(number).text, dtype_names[dtype]);
    return true;
}

NodeId builder_scalar(Builder *builder, const char *op, Number number, DType dtype)
{
    Node node = {.kind = NODE_SCALAR, .dtype = dtype};
    return round_number(builder, op, number, dtype, &node.value) ? builder_add_node(builder, &node)
                                                                 : NO_INDEX;
}

Value builder_full(Builder *builder, const Shape *shape, Number value, DType dtype)
{
    Node node = {.kind = NODE_FULL, .dtype = dtype, .extent = *shape};
    return round_number(builder, builder->op->name, value, dtype, &node.value)
               ? builder_emit(builder, &node, shape)
               : NO_VALUE;
}

static Value arange(Builder *builder, int64_t count, DType dtype)
{
    const uint64_t highest = dtype_info(dtype)->highest;
    const int64_t most =
        !dtype_is_float(dtype) && highest < INT32_MAX ? (int64_t)highest + 1 : INT32_MAX;
    if (count < 0 || count > most)
        return BUILDER_REFUSE(builder, "arange in %s counts 0 to %" PRId64 " numbers, not %" PRId64,
                              dtype_names[dtype], most, count);
    const Shape shape = {1, {count}};
    return builder_emit(builder, &(Node){.kind = NODE_ARANGE, .dtype = dtype, .extent = shape},
                        &shape);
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
    return builder_with_rank(builder, builder_alias(builder, x, cut, &used, &used), extent->rank)
        .node;
}

// Completes `node`, which has its op, dtype and input count. Numbers become `number_dtype`.
static Value elementwise(Builder *builder, Node node, const Value *operands, DType number_dtype)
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

static Value widen(Builder *builder, Value x, DType dtype)
{
    Value wide = builder_cast(builder, x, dtype, ROUND_DEFAULT, false);
    wide.adapts = x.adapts;
    wide.range = x.range;
    return wide;
}

Value builder_adapt(Builder *builder, Value x, DType dtype)
{
    return adapts_to(&x, dtype) && x.dtype != dtype ? widen(builder, x, dtype) : x;
}

// Gives the operands that adapt the dtype of their result.
static Adaptation adapt_pair(Builder *builder, Opcode op, Value *a, Value *b)
{
    const Adaptation adaptation = adaptation_of(op, a, b);
    *a = builder_adapt(builder, *a, adaptation.dtype);
    *b = builder_adapt(builder, *b, adaptation.dtype);
    return adaptation;
}

Value builder_unary(Builder *builder, Opcode op, Value x)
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
    return elementwise(builder, (Node){.op = op, .dtype = x.dtype, .input_count = 1}, &x, x.dtype);
}

// Checks two operands, of which one may be a number, and returns the one that gives the dtype.
static const Value *check_pair(Builder *builder, Opcode op, const Value *a, const Value *b)
{
    const char *name = builder->op->name;
    const Value *typed = a->kind == VALUE_NUMBER ? b : a, *other = typed == a ? b : a;
    if (!builder_check_operand(builder, name, typed))
        return NULL;
    if (other->kind != VALUE_NUMBER && builder_check_operand(builder, name, other) &&
        a->dtype != b->dtype)
        BUILDER_FAIL(
            builder, "'%s': %s and %s differ in dtype; cast one, as in cast(x, \"%s\")", name,
            value_text(builder, a).text, value_text(builder, b).text,
            dtype_names[dtype_bytes(a->dtype) > dtype_bytes(b->dtype) ? a->dtype : b->dtype]);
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
    Value result = elementwise(builder, (Node){.op = op, .dtype = dtype, .input_count = 2},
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
    Value chosen = elementwise(builder, (Node){.op = OP_VSELECT, .dtype = dtype, .input_count = 3},
                               (const Value[]){as_mask(builder, condition), a, b}, dtype);
    chosen.adapts = adaptation.adapts;
    chosen.range = adaptation.range;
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
                     "numbers, cast to int32 with mode \"%s\" and back",
                     dtype_names[dtype], rounding_names[rounding]);
    if (x.dtype == dtype)
        return builder_with_rank(builder, x, x.shape.rank);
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
    return elementwise(builder, node, &x, x.dtype);
}

// Gives what reducing no elements does. The extremes are finite, so that merging them makes no NaN.
static Number identity(Opcode op, DType dtype)
{
    if (op == OP_VSUM)
        return integer_number(0);
    return number_cast(real_number(op == OP_VAMAX ? -HUGE_VAL : HUGE_VAL), dtype, ROUND_RINT, true,
                       NULL);
}

// The vector unit reduces no int16. A sum keeps its low bits, and fp32 holds every extreme.
static Value reduce_widened(Builder *builder, Opcode op, Value x, int32_t axis)
{
    const Value wide = widen(builder, x, op == OP_VSUM ? DTYPE_INT32 : DTYPE_FP32);
    return builder_cast(builder, builder_reduce(builder, op, wide, axis), x.dtype, ROUND_DEFAULT,
                        false);
}

Value builder_reduce(Builder *builder, Opcode op, Value x, int64_t axis)
{
    int32_t along = 0;
    if (!builder_check_operand(builder, builder->op->name, &x) ||
        !builder_check_axis(builder, builder->op->name, &x, axis, &along))
        return NO_VALUE;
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

Results rule_arange(Builder *builder, const Call *call)
{
    return value_result(
        arange(builder, call_integer(call, "count", 0), call_dtype(call, "dtype", DTYPE_INT32)));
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

Results rule_power(Builder *builder, const Call *call)
{
    enum { MOST_FACTORS = 8 };
    const Value x = call_value(call, "a"), power = call_value(call, "b");
    const double exponent = power.kind == VALUE_NUMBER ? number_real(power.number) : 0;
    if (!(exponent >= 2 && exponent <= MOST_FACTORS && exponent == floor(exponent))) {
        BUILDER_FAIL(builder,
                     "a tensor's ^ takes a whole power from 2 to %d; otherwise write sqrt(x), "
                     "rsqrt(x), 1 / x or exp(y * ln(x))",
                     MOST_FACTORS);
        return NO_RESULTS;
    }
    Value product = x;
    for (int32_t factor = 1; factor < (int32_t)exponent; factor++)
        product = builder_binary(builder, OP_VMUL, product, x);
    return value_result(product);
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
