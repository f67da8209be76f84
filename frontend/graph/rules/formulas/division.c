// The vector unit divides only floats, and has no remainder. So a rounded quotient is a guess,
// whose multiple of the divisor is taken off exactly.
#include "frontend/graph/rules/formulas/division.h"

#include "frontend/graph/rules/formulas/floats.h"

// The dividend is the quotient times the divisor, plus the rest. Both are int32.
typedef struct {
    Term quotient, rest;
} Division;

// Gives an int32 as a float that is never 0. The addend is too small to change any other integer.
static Term nonzero_real(Term integer)
{
    return ADD(term_cast(integer, DTYPE_FP32), 0x1p-30);
}

// The rest is within half the divisor of 0, give or take the dividend's share of 2^-22.
static Division divide_roughly(Term a, Term b, Term real_a, Term real_b)
{
    const Term quotient = term_cast(DIV(real_a, real_b), DTYPE_INT32);
    return (Division){quotient, SUB(a, MUL(quotient, b))};
}

// Rounds the quotient toward the infinity of `direction`, which is 1 or -1.
static Division divide(Term dividend, Term divisor, double direction)
{
    const Term a = term_cast(dividend, DTYPE_INT32), b = term_cast(divisor, DTYPE_INT32);
    const Term real_b = nonzero_real(b);
    Division near = divide_roughly(a, b, term_cast(a, DTYPE_FP32), real_b);
    if (dividend.dtype == DTYPE_INT32) {
        const Division more =
            divide_roughly(near.rest, b, term_cast(near.rest, DTYPE_FP32), real_b);
        near = (Division){ADD(near.quotient, more.quotient), more.rest};
    }
    const Term side = MUL(term_cast(near.rest, DTYPE_FP32), real_b);
    const Term falls_short = direction > 0 ? GT(side, 0) : LT(side, 0);
    const Term step = WHERE(falls_short, term_constant(direction, DTYPE_INT32), 0);
    return (Division){ADD(near.quotient, step), SUB(near.rest, MUL(step, b))};
}

// This is long division, with digits of 12 bits, whose products with the divisor's halves are
// exact. Each digit settles 11 bits of the quotient or more, so four cover every pair of fp16. A
// quotient that is too long for them gives NaN, which is better than a rest that only looks right.
Term formula_fmod(Term a, Term b)
{
    enum { DIGITS = 4 };
    const Term dividend = ABS(a), magnitude = ABS(b), divisor = MINIMUM(magnitude, FLT_MAX);
    const Term minus_high = NEG(high_half(divisor)), minus_low = SUB(NEG(divisor), minus_high);
    Term rest = dividend;
    for (int32_t i = 0; i < DIGITS; i++) {
        const Term digit = high_half(formula_trunc(DIV(rest, divisor)));
        rest = MADD(digit, minus_low, MADD(digit, minus_high, rest));
    }
    const Term positive = ADD(rest, WHERE(LT(rest, 0), divisor, 0));
    const Term settled = WHERE(LT(ABS(rest), divisor), positive, NAN);
    return WHERE(LT(dividend, magnitude), a, with_sign_of(a, settled));
}

// Tells whether the rest of fmod is not 0, and lies on the other side of it from b.
static Term opposes(Term rest, Term b)
{
    return LT(MUL(rest, with_sign_of(b, TERM(1))), 0);
}

Term formula_remainder(Term a, Term b)
{
    if (a.dtype != DTYPE_FP32)
        return divide(a, b, -1).rest;
    const Term rest = formula_fmod(a, b);
    return ADD(rest, WHERE(opposes(rest, b), b, -0.0));
}

// floor(a / b) would be one too large wherever the quotient is rounded up to a whole number, as
// 1 / 0.1 is. A quotient beyond 2^24 has no such place to lose.
Term formula_floor_div(Term a, Term b)
{
    if (a.dtype != DTYPE_FP32)
        return divide(a, b, -1).quotient;
    const Term quotient = DIV(a, b);
    const Term is_final = OR(AND(GT(ABS(quotient), 0x1p24), formula_isfinite(a)), EQ(b, 0));
    const Term dividend = WHERE(is_final, 0, a), rest = formula_fmod(dividend, b);
    const Term whole = SUB(RINT(DIV(SUB(dividend, rest), b)), WHERE(opposes(rest, b), 1, 0));
    return WHERE(is_final, quotient, formula_copysign(whole, quotient));
}

Term formula_ceil_div(Term a, Term b)
{
    return divide(a, b, 1).quotient;
}

// This is Euclid's algorithm, with the nearest multiple taken off. The slowest pairs then shrink by
// 1 + sqrt(2) a step, or 1.27 bits. A step too many only swaps the answer with the 0 beside it.
Term formula_gcd(Term a, Term b)
{
    const int64_t steps = 8 * dtype_bytes(a.dtype) * 4 / 5 + 1;
    Term larger = term_cast(a, DTYPE_INT32), smaller = term_cast(b, DTYPE_INT32);
    Term real_larger = term_cast(larger, DTYPE_FP32);
    for (int64_t step = 0; step < steps; step++) {
        const Term real_smaller = nonzero_real(smaller);
        const Term rest = divide_roughly(larger, smaller, real_larger, real_smaller).rest;
        larger = smaller;
        real_larger = real_smaller;
        smaller = rest;
    }
    const Term divisor = ADD(larger, smaller);
    return MAXIMUM(divisor, NEG(divisor));
}

Term nearest_multiple(Term x, double unit)
{
    if (x.dtype == DTYPE_FP32)
        return MUL(RINT(DIV(x, unit)), unit);
    const Division down = divide(term_cast(x, DTYPE_INT32), term_constant(unit, DTYPE_INT32), -1);
    const Term past_half = SUB(ADD(down.rest, AND(down.quotient, 1)), unit / 2);
    return MUL(ADD(down.quotient, CLAMP(past_half, 0, 1)), unit);
}
