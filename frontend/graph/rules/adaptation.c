#include "frontend/graph/rules/adaptation.h"

#include "base/tensor/numeric.h"

// fp32 holds every whole number up to this.
#define FP32_WHOLE_LIMIT 16777216.0

bool adapts_to(const Value *x, DType dtype)
{
    return x->adapts == ADAPTS_TO_ANY || (x->adapts == ADAPTS_TO_FLOATS && dtype_is_float(dtype));
}

static Adapts adapts_of(const Value *x)
{
    if (x->kind != VALUE_NUMBER)
        return x->adapts;
    const bool is_whole = x->number.kind != NUMBER_REAL || (number_fits(x->number, DTYPE_INT32) &&
                                                            number_fits(x->number, DTYPE_FP32));
    return is_whole ? ADAPTS_TO_ANY : ADAPTS_TO_FLOATS;
}

static IntegerRange range_of(const Value *x)
{
    const double number = number_real(x->number);
    return x->kind == VALUE_NUMBER ? (IntegerRange){x->number.kind != NUMBER_REAL, number, number}
                                   : x->range;
}

// Gives 0 for a range that is not known.
static double magnitude(IntegerRange range)
{
    return range.is_known ? fmax(-range.low, range.high) : 0;
}

static bool is_exact_in_fp32(const Value *x)
{
    return x->kind == VALUE_NUMBER
               ? number_fits(x->number, DTYPE_FP32)
               : x->dtype == DTYPE_FP32 || magnitude(x->range) <= FP32_WHOLE_LIMIT;
}

static IntegerRange result_range(Opcode op, IntegerRange a, IntegerRange b)
{
    const bool is_known = a.is_known && b.is_known;
    if (op == OP_VDIV)
        return (IntegerRange){0};
    if (op == OP_VADD)
        return (IntegerRange){is_known, a.low + b.low, a.high + b.high};
    if (op == OP_VSUB)
        return (IntegerRange){is_known, a.low - b.high, a.high - b.low};
    if (op != OP_VMUL)
        return (IntegerRange){is_known, fmin(a.low, b.low), fmax(a.high, b.high)};
    const double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high;
    return (IntegerRange){is_known, fmin(fmin(p, q), fmin(r, s)), fmax(fmax(p, q), fmax(r, s))};
}

static bool fp32_would_round(Opcode op, const Value *a, const Value *b, double bound)
{
    const bool makes_new_numbers =
        op == OP_VADD || op == OP_VSUB ||
        (op == OP_VMUL && magnitude(range_of(a)) > 1 && magnitude(range_of(b)) > 1);
    return bound > FP32_WHOLE_LIMIT &&
           (makes_new_numbers || !is_exact_in_fp32(a) || !is_exact_in_fp32(b));
}

static bool fits_int8(const Value *x)
{
    const IntegerRange range = range_of(x);
    return adapts_of(x) == ADAPTS_TO_ANY && range.low >= INT8_MIN && range.high <= INT8_MAX;
}

Adaptation adaptation_of(Opcode op, const Value *a, const Value *b)
{
    const Adapts of_a = adapts_of(a), of_b = adapts_of(b);
    if (of_a == ADAPTS_NEVER || of_b == ADAPTS_NEVER)
        return (Adaptation){of_a == ADAPTS_NEVER ? a->dtype : b->dtype, ADAPTS_NEVER, {0}};

    const IntegerRange range = result_range(op, range_of(a), range_of(b));
    if (fp32_would_round(op, a, b, magnitude(range))) {
        if (magnitude(range) <= INT32_MAX)
            return (Adaptation){DTYPE_INT32, ADAPTS_TO_ANY, range};
        // The vector unit selects int64 but does not compute with it, and what fp32 has rounded
        // must not pass for an integer.
        return op == OP_VSELECT ? (Adaptation){DTYPE_INT64, ADAPTS_TO_ANY, range}
                                : (Adaptation){DTYPE_FP32, ADAPTS_TO_FLOATS, {0}};
    }
    const bool is_whole = of_a == ADAPTS_TO_ANY && of_b == ADAPTS_TO_ANY && op != OP_VDIV &&
                          is_exact_in_fp32(a) && is_exact_in_fp32(b);
    const bool selects_flags = op == OP_VSELECT && value_is_flag(a) && value_is_flag(b) &&
                               (a->kind != VALUE_NUMBER || b->kind != VALUE_NUMBER);
    if (selects_flags)
        return (Adaptation){DTYPE_INT8, ADAPTS_TO_ANY, FLAG_RANGE};
    if (op == OP_VSELECT && (a->keeps_int8 || b->keeps_int8) && fits_int8(a) && fits_int8(b))
        return (Adaptation){DTYPE_INT8, ADAPTS_NEVER, {0}};
    return (Adaptation){DTYPE_FP32, is_whole ? ADAPTS_TO_ANY : ADAPTS_TO_FLOATS, range};
}

Adaptation adaptation_of_sum(const Value *x, int64_t terms)
{
    const IntegerRange range =
        result_range(OP_VMUL, x->range, (IntegerRange){true, (double)terms, (double)terms});
    const bool counts = x->dtype == DTYPE_INT8 ||
                        (magnitude(range) > FP32_WHOLE_LIMIT && magnitude(range) <= INT32_MAX);
    return (Adaptation){counts ? DTYPE_INT32 : x->dtype, x->adapts, range};
}

bool moves_only_flags(const Call *call)
{
    const Arg *moved = &call->args[0], *filler = &call->args[op_positional_count(call->op) - 1];
    const bool is_list = moved->type == ARG_VALUES;
    for (size_t i = 0; i < (is_list ? moved->values.count : 1); i++)
        if (!value_is_flag(is_list ? &moved->values.items[i] : &moved->value))
            return false;
    return filler->type != ARG_NUMBER || number_is_flag(filler->number);
}
