#include "frontend/graph/rules/formulas/powers.h"

#include "frontend/graph/rules/formulas/floats.h"

// A split number is the unrounded sum of two floats, of which the first has 12 bits.
typedef struct {
    Term high, low;
} Split;

// Gives (m - 1) / (m + 1) for m near 1. The low part is what the high one leaves of the division.
static Split cayley(Term m)
{
    const Term f = SUB(m, 1), divisor = ADD(m, 1), f_high = high_half(f);
    const Term high = high_half(DIV(f, divisor));
    const Term excess = MADD(high, SUB(f, f_high), MADD(high, f_high, SUB(MUL(high, 2), f)));
    return (Split){high, NEG(DIV(excess, divisor))};
}

// Gives log2(x) to about 28 bits, for a positive finite x. With x = m * 2^e and m within a factor
// sqrt(2) of 1, it is e + atanh(s) * 2 / ln 2, where s = (m - 1) / (m + 1).
static Split precise_log2(Term x)
{
    // This is (atanh(s) - s) / s^3 in s^2, for |s| up to 0.1717.
    static const double series[] = {0.33333388, 0.199887842, 0.149357557};
    const double factor = 2 / M_LN2, factor_high = 0x1.716p1;
    const Term e = RINT(MUL(LN(x), M_LOG2E));
    const Split s = cayley(times_power_of_two(x, NEG(e)));
    const Term whole_s = ADD(s.high, s.low), square = MUL(whole_s, whole_s);
    const Term small = MADD(MUL(POLYNOMIAL(square, series), square), whole_s, s.low);
    const Term first = MUL(s.high, factor_high);
    const Term second = MADD(small, factor, MUL(s.high, factor - factor_high));
    const Term high = high_half(ADD(ADD(first, second), e));
    return (Split){high, ADD(ADD(SUB(e, high), first), second)};
}

// Gives 2^(y * log2 x). An error in that product is a relative error of the result, so the product
// needs seven bits more than fp32 has. Any x but 1 overflows or vanishes before y is 2^32.
static Term positive_power(Term x, Term exponent)
{
    const Split log = precise_log2(x);
    const Term y = CLAMP(exponent, -0x1p32, 0x1p32), y_high = high_half(y);
    const Term exact = MUL(y_high, log.high);
    const Term rest = MADD(SUB(y, y_high), log.high, MUL(y, log.low));
    const Term whole = RINT(CLAMP(ADD(exact, rest), -200, 200));
    const Term fraction = CLAMP(ADD(SUB(exact, whole), rest), -1, 1);
    return times_power_of_two(EXP(MUL(fraction, M_LN2)), whole);
}

// The nearest positive finite number stands in for a base of 0 or infinity. Its square or inverse
// square then vanishes or overflows, as any power of the base itself does.
static Term real_power(Term x, Term y)
{
    const Term a = ABS(x), base = CLAMP(a, FLT_TRUE_MIN, FLT_MAX);
    const Term extreme = WHERE(GT(y, 0), 2, WHERE(LT(y, 0), -2, y));
    const Term magnitude = positive_power(base, WHERE(EQ(a, base), y, extreme));

    const Term is_odd = EQ(ABS(SUB(y, MUL(RINT(MUL(y, 0.5)), 2))), 1);
    const Term is_complex = AND(NE(RINT(y), y), AND(LT(x, 0), GT(x, -INFINITY)));
    const Term power = WHERE(is_complex, NAN, WHERE(is_odd, with_sign_of(x, magnitude), magnitude));
    return WHERE(OR(EQ(x, 1), EQ(y, 0)), 1, power);
}

// It squares and multiplies, a bit of the exponent at a time. A negative power is truncated toward
// zero, which leaves only those of 1 and -1.
static Term integer_power(Term base, Term exponent)
{
    const Term x = term_cast(base, DTYPE_INT32), n = term_cast(exponent, DTYPE_INT32);
    Term power = WHERE(HAS_BITS(n, 1), x, term_constant(1, DTYPE_INT32)), square = x;
    for (uint64_t bit = 2; bit < dtype_info(exponent.dtype)->highest; bit *= 2) {
        square = MUL(square, square);
        power = WHERE(HAS_BITS(n, (double)bit), MUL(power, square), power);
    }
    const Term is_fraction =
        AND(LT(term_cast(n, DTYPE_FP32), 0), NE(ABS(term_cast(x, DTYPE_FP32)), 1));
    return WHERE(is_fraction, 0, power);
}

// PyTorch takes these short cuts too.
Term formula_pow(Term a, Term b)
{
    if (a.dtype != DTYPE_FP32)
        return integer_power(a, b);
    if (term_equals(b, 1))
        return a;
    if (term_equals(b, 2))
        return MUL(a, a);
    if (term_equals(b, 3))
        return MUL(MUL(a, a), a);
    if (term_equals(b, 0.5))
        return SQRT(a);
    if (term_equals(b, -0.5))
        return DIV(1, SQRT(a));
    if (term_equals(b, -1))
        return DIV(1, a);
    return term_equals(b, -2) ? DIV(1, MUL(a, a)) : real_power(a, b);
}

// One step of Newton's method restores the places that exp(ln(a) / 3) loses.
Term formula_cbrt(Term x)
{
    const Term a = ABS(x), finite = CLAMP(a, FLT_TRUE_MIN, FLT_MAX);
    const Term guess = EXP(MUL(LN(finite), 1.0 / 3));
    const Term root = MADD(SUB(DIV(finite, MUL(guess, guess)), guess), 1.0 / 3, guess);
    return with_sign_of(x, WHERE(EQ(a, finite), root, a));
}

// Scaling by a power of two keeps the squares in range. An infinity wins even over a NaN.
Term formula_hypot(Term a, Term b)
{
    const Term across = ABS(a), up = ABS(b), larger = MAXIMUM(across, up);
    const Term scale = WHERE(GT(larger, 0x1p60), 0x1p-70, WHERE(LT(larger, 0x1p-60), 0x1p90, 1));
    const Term x = MUL(across, scale), y = MUL(up, scale);
    return WHERE(OR(EQ(across, INFINITY), EQ(up, INFINITY)), INFINITY,
                 DIV(SQRT(MADD(x, x, MUL(y, y))), scale));
}
