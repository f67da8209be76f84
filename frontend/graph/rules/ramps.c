#include "frontend/graph/rules/ramps.h"

#include "base/tensor/numeric.h"
#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/views.h"

// Gives 0 to count - 1.
static Value builder_arange(Builder *builder, int64_t count, DType dtype)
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

static bool check_ends(Builder *builder, int64_t count, DType dtype, Number start, Number step)
{
    const Number end =
        real_number(number_real(start) + (double)max_i64(count - 1, 0) * number_real(step));
    const bool fits = number_fits(start, DTYPE_INT32) && number_fits(end, DTYPE_INT32) &&
                      number_fits(step, DTYPE_INT32) && number_fits(start, dtype) &&
                      number_fits(end, dtype);
    return dtype_is_float(dtype) || fits ||
           BUILDER_FAIL(builder,
                        "arange from %s to %s by %s is counted in int32 and given in %s, which "
                        "must both hold it; for fractions, ask for fp32",
                        number_text(start).text, number_text(end).text, number_text(step).text,
                        dtype_names[dtype]);
}

// Gives start + i * step, computed in fp32 or int32.
static Value progression(Builder *builder, int64_t count, DType dtype, Number start, Number step)
{
    const bool scales = !number_equal(step, integer_number(1));
    const bool shifts = !number_equal(start, integer_number(0));
    if (!scales && !shifts)
        return builder_arange(builder, count, dtype);
    if (!check_ends(builder, count, dtype, start, step))
        return NO_VALUE;
    Value ramp = builder_arange(builder, count, dtype_accumulator(dtype));
    if (scales)
        ramp = builder_binary(builder, OP_VMUL, ramp, number_value(step));
    if (shifts || number_real(step) < 0) // The sum turns a first element of -0 into 0.
        ramp = builder_binary(builder, OP_VADD, ramp, number_value(start));
    return builder_cast(builder, ramp, dtype, ROUND_DEFAULT, false);
}

Results rule_arange(Builder *builder, const Call *call)
{
    const Arg *start = call_arg(call, "start"), *step = call_arg(call, "step");
    return value_result(progression(builder, call_integer(call, "count", 0),
                                    call_dtype(call, "dtype", DTYPE_INT32),
                                    start->type == ARG_NONE ? integer_number(0) : start->number,
                                    step->type == ARG_NONE ? integer_number(1) : step->number));
}

// Gives the positions along one axis of x, counted from `first`, in a shape that broadcasts to x's.
static Value positions(Builder *builder, const Value *x, int32_t axis, int64_t first, DType dtype)
{
    const Shape count = {1, {x->shape.extent[axis]}};
    Shape shape = shape_with_rank(&(Shape){1, {1}}, x->shape.rank);
    shape.extent[axis] = count.extent[0];
    const Value all = builder_arange(builder, first + count.extent[0], dtype);
    const Value part = builder_view(builder, all, &count, &(Shape){1, {first}}, NULL);
    return builder_seen_as(builder, &part, builder_take_as(builder, &part, &shape), &shape, &shape);
}

// Keeps the elements whose column compares with their row plus `diagonal` as `keeps` says. It
// selects and does not multiply, so that a NaN in the other triangle becomes 0 too.
static Results triangle(Builder *builder, const Call *call, Opcode keeps)
{
    const Value x = call_value(call, "x");
    const int32_t rank = x.shape.rank;
    if (rank < 2) {
        BUILDER_FAIL(builder, "%s needs two axes or more, and was given %s", builder->op->name,
                     value_text(builder, &x).text);
        return NO_RESULTS;
    }
    const int64_t rows = x.shape.extent[rank - 2], cols = x.shape.extent[rank - 1];
    const int64_t diagonal = clamp_i64(call_integer(call, "diagonal", 0), -rows, cols);
    const DType dtype = rows + cols <= INT64_C(1) << 24 ? DTYPE_FP32 : DTYPE_INT32;
    const Value row = positions(builder, &x, rank - 2, max_i64(diagonal, 0), dtype);
    const Value col = positions(builder, &x, rank - 1, max_i64(-diagonal, 0), dtype);
    return value_result(
        builder_where(builder, builder_binary(builder, keeps, col, row), x, integer_value(0)));
}

Results rule_triu(Builder *builder, const Call *call)
{
    return triangle(builder, call, OP_VGE);
}

Results rule_tril(Builder *builder, const Call *call)
{
    return triangle(builder, call, OP_VLE);
}
