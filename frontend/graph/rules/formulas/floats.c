#include "frontend/graph/rules/formulas/floats.h"

Term whole_number(Term x, Rounding rounding)
{
    return x.dtype == DTYPE_FP32 ? term_round(x, rounding) : x;
}

Term with_sign_of(Term x, Term magnitude)
{
    return OR(magnitude, AND(x, -0.0));
}

Term high_half(Term x)
{
    return AND(x, term_constant(-0x1000, DTYPE_INT32));
}

// Writes n into the exponent's field. It must be a normal number's.
static Term power_of_two(Term n)
{
    return term_bitcast(term_cast(MUL(ADD(n, 127), 0x1p23), DTYPE_INT32), DTYPE_FP32);
}

Term times_power_of_two(Term x, Term n)
{
    const Term half = RINT(MUL(n, 0.5));
    return MUL(MUL(x, power_of_two(half)), power_of_two(SUB(n, half)));
}

Term polynomial(Term x, const double *coefficients, size_t count)
{
    Term sum = ADD(MUL(x, coefficients[count - 1]), coefficients[count - 2]);
    for (size_t i = count - 2; i-- > 0;)
        sum = MADD(sum, x, coefficients[i]);
    return sum;
}

Term odd_series(Term x, const double *coefficients, size_t count)
{
    const Term square = MUL(x, x);
    return MADD(MUL(polynomial(square, coefficients, count), square), x, x);
}

Term formula_floor(Term x)
{
    return whole_number(x, ROUND_FLOOR);
}

Term formula_ceil(Term x)
{
    return whole_number(x, ROUND_CEIL);
}

Term formula_trunc(Term x)
{
    return whole_number(x, ROUND_TRUNC);
}

Term formula_sign(Term x)
{
    if (x.dtype == DTYPE_FP32)
        return WHERE(GT(x, 0), 1, WHERE(LT(x, 0), -1, 0));
    return CLAMP(term_cast(x, x.dtype == DTYPE_INT32 ? DTYPE_INT32 : DTYPE_INT16), -1, 1);
}

// The maximum turns a zero into a number that has a sign to compare, and leaves a NaN as it is.
Term formula_signbit(Term x)
{
    return LT(x.dtype == DTYPE_FP32 ? with_sign_of(x, MAXIMUM(ABS(x), 1)) : x, 0);
}

Term formula_isfinite(Term x)
{
    return x.dtype == DTYPE_FP32 ? LT(ABS(x), INFINITY) : EQ(0, 0);
}

Term formula_isnan(Term x)
{
    return NE(x, x);
}

Term formula_reciprocal(Term x)
{
    return DIV(1, x);
}

Term formula_copysign(Term a, Term b)
{
    return with_sign_of(b, ABS(a));
}
