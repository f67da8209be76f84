// Each polynomial here minimises the largest relative error of its function over the stated range,
// with its coefficients rounded to fp32 one at a time.
#include "frontend/graph/rules/formulas/exponential.h"

#include "frontend/graph/rules/formulas/floats.h"

// From here on, x + 1 is x, and sqrt(x^2 + 1) is too.
#define FAR_FROM_ONE 0x1p26

// Taking the whole part out keeps the product with ln 2 small, and whole powers exact.
Term formula_exp2(Term x)
{
    const Term power = CLAMP(term_cast(x, DTYPE_FP32), -160, 160), whole = RINT(power);
    return times_power_of_two(EXP(MUL(SUB(power, whole), M_LN2)), whole);
}

Term formula_expm1(Term x)
{
    // This is expm1(x) / x, for |x| up to 1/2.
    static const double ratio[] = {
        1, 0.50000006, 0.166666687, 0.041664958, 0.00833285321, 0.00140108413, 0.000200861585};
    const Term real = term_cast(x, DTYPE_FP32), small = CLAMP(real, -0.5, 0.5);
    return WHERE(EQ(real, small), MUL(small, POLYNOMIAL(small, ratio)), SUB(EXP(real), 1));
}

Term formula_log2(Term x)
{
    return DIV(LN(x), M_LN2);
}

Term formula_log10(Term x)
{
    return DIV(LN(x), M_LN10);
}

// The sum u = 1 + x loses some of x, and ln(u + lost) is ln(u) + lost / u.
Term formula_log1p(Term x)
{
    const Term bounded = MINIMUM(x, FAR_FROM_ONE), sum = ADD(bounded, 1);
    const Term lost = SUB(bounded, SUB(sum, 1));
    return WHERE(EQ(sum, 1), x, ADD(LN(ADD(x, 1)), DIV(lost, MAXIMUM(sum, FLT_MIN))));
}

// Gives exp(x) / 2, which is still finite a little beyond where exp(x) overflows.
static Term half_exp(Term x)
{
    const Term root = EXP(MUL(x, 0.5));
    return MUL(MUL(root, 0.5), root);
}

Term formula_sinh(Term x)
{
    static const double up_to_one[] = {0.166667163, 0.00833027437, 0.000203728327};
    const Term a = ABS(x), half = half_exp(a);
    return with_sign_of(
        x, WHERE(LT(a, 1), ODD_SERIES(MINIMUM(a, 1), up_to_one), SUB(half, DIV(0.25, half))));
}

Term formula_cosh(Term x)
{
    const Term half = half_exp(ABS(x));
    return ADD(half, DIV(0.25, half));
}

// It is 1 to the last place beyond 10.
Term formula_tanh(Term x)
{
    static const double up_to_five_eighths[] = {-0.333332807, 0.133314103, -0.0537371412,
                                                0.0206308253, -0.00569581287};
    const Term a = MINIMUM(ABS(x), 10);
    const Term far = SUB(1, DIV(2, ADD(EXP(MUL(a, 2)), 1)));
    return with_sign_of(x, WHERE(LT(a, 0.625), ODD_SERIES(a, up_to_five_eighths), far));
}

// Gives ln(1 + near) or, far from 1, where the square in `near` would overflow, ln(2x).
static Term log1p_or_ln_of_double(Term x, Term near)
{
    const Term is_far = GT(x, FAR_FROM_ONE);
    return ADD(formula_log1p(WHERE(is_far, x, near)), WHERE(is_far, M_LN2, 0));
}

// It is ln(a + sqrt(a^2 + 1)), with the 1 taken out of the root so that nothing cancels.
Term formula_asinh(Term x)
{
    const Term magnitude = ABS(x), a = MINIMUM(magnitude, FAR_FROM_ONE), square = MUL(a, a);
    const Term near = ADD(a, DIV(square, ADD(SQRT(ADD(square, 1)), 1)));
    return with_sign_of(x, log1p_or_ln_of_double(magnitude, near));
}

// It is ln(x + sqrt(x^2 - 1)), written in t = x - 1.
Term formula_acosh(Term x)
{
    const Term t = SUB(MINIMUM(x, FAR_FROM_ONE), 1);
    return log1p_or_ln_of_double(x, MADD(SQRT(t), SQRT(ADD(t, 2)), t));
}

// It is ln((1 + a) / (1 - a)) / 2.
Term formula_atanh(Term x)
{
    const Term a = ABS(x);
    return with_sign_of(x, MUL(formula_log1p(DIV(MUL(a, 2), SUB(1, a))), 0.5));
}

// It is 1 to the last place beyond 4.
Term formula_erf(Term x)
{
    // This is erf(a) / a - 1 in a^2, for a up to 1.
    static const double near[] = {0.128379166,  -0.37612626,    0.112835787,   -0.0268533472,
                                  0.0051871622, -0.00079978531, 7.80690316e-05};
    // This is ln(erfc(a)) in a - 1, for a from 1 to 4.
    static const double far[] = {-1.84960556,   -2.63896036,   -0.843212962,
                                 -0.0410626866, 0.00906340592, -0.00116299419};
    const Term a = MINIMUM(ABS(x), 4);
    return with_sign_of(x, WHERE(LT(a, 1), MADD(POLYNOMIAL(MUL(a, a), near), a, a),
                                 SUB(1, EXP(POLYNOMIAL(SUB(a, 1), far)))));
}

// It is 0 beyond 10.1. Rounding a^2 would cost exp(-a^2) up to 64 last places, so the square is
// taken in two parts, of which the large one is exact.
Term formula_erfc(Term x)
{
    // This is erfc(a) * exp(a^2) * (1 + 2a), which stays between 1 and 1.3, in a / (a + 2).
    static const double scaled[] = {1,           1.74324238,   -3.28379059,   1.67063665,
                                    0.544007421, -0.444727957, -0.0846799836, -0.420181066,
                                    0.609129071, -0.20534727};
    const Term a = MINIMUM(ABS(x), 10.1), high = high_half(a);
    const Term factor = DIV(POLYNOMIAL(DIV(a, ADD(a, 2)), scaled), ADD(MUL(a, 2), 1));
    const Term rest = EXP(MUL(SUB(high, a), ADD(high, a)));
    const Term tail = MUL(MUL(factor, rest), EXP(NEG(MUL(high, high))));
    return WHERE(LT(x, 0), SUB(2, tail), tail);
}
