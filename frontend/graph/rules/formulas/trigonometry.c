// Each polynomial here minimises the largest relative error of its function over the stated range,
// with its coefficients rounded to fp32 one at a time.
#include "frontend/graph/rules/formulas/trigonometry.h"

#include "frontend/graph/rules/formulas/floats.h"

// An angle is some quarter turns, and a rest within pi / 4 of 0.
typedef struct {
    Term quarter_turns; // It is an int32, and only its lowest two bits are right.
    Term sin, cos;      // These are the rest's.
} Angle;

// The turns are counted in two digits of 12 bits, and pi / 2 is taken in parts of 12 bits, so that
// the products which cancel x are exact. Two digits reach 2^24. Any larger angle gives NaN, which
// is better than a number that only looks right.
static Angle reduced(Term x)
{
    enum { RADIX = 4096 };
    static const double half_pi[] = {0x1.922p0, -0x1.2AEp-18, -0x1.DEAp-31, 0x1.184698p-44};
    const Term angle = WHERE(GT(ABS(x), 0x1p24), NAN, x);
    const Term high_digit = RINT(MUL(angle, M_2_PI / RADIX));
    Term rest = ADD(MUL(high_digit, -RADIX * half_pi[0]), angle);
    const Term low_digit = RINT(MUL(ADD(MUL(high_digit, -RADIX * half_pi[1]), rest), M_2_PI));
    rest = MADD(low_digit, -half_pi[0], rest);
    for (size_t part = 1; part < COUNT_OF(half_pi); part++) {
        rest = MADD(high_digit, -RADIX * half_pi[part], rest);
        rest = MADD(low_digit, -half_pi[part], rest);
    }

    // Both hold up to 0.8.
    static const double sine[] = {-0.166666538, 0.00833209511, -0.0001950554};
    static const double cosine[] = {1, -0.5, 0.0416666418, -0.00138871302, 2.44120802e-05};
    const Term square = MUL(rest, rest);
    return (Angle){term_cast(low_digit, DTYPE_INT32),
                   MADD(MUL(POLYNOMIAL(square, sine), square), rest, rest),
                   POLYNOMIAL(square, cosine)};
}

static Term sine_of(Angle angle)
{
    const Term unsigned_sine = WHERE(HAS_BITS(angle.quarter_turns, 1), angle.cos, angle.sin);
    return WHERE(HAS_BITS(angle.quarter_turns, 2), NEG(unsigned_sine), unsigned_sine);
}

// The sums on the way turn -0 into +0, here and in tan.
Term formula_sin(Term x)
{
    return WHERE(EQ(x, 0), x, sine_of(reduced(x)));
}

Term formula_cos(Term x)
{
    Angle angle = reduced(x);
    angle.quarter_turns = ADD(angle.quarter_turns, 1);
    return sine_of(angle);
}

Term formula_tan(Term x)
{
    const Angle angle = reduced(x);
    const Term is_odd = HAS_BITS(angle.quarter_turns, 1);
    return WHERE(
        EQ(x, 0), x,
        DIV(WHERE(is_odd, angle.cos, angle.sin), WHERE(is_odd, NEG(angle.sin), angle.cos)));
}

// Gives asin(a) up to 1/2. Beyond, where that grows steep, it gives acos(a) / 2, which is
// asin(sqrt((1 - a) / 2)).
static Term flat_arcsine(Term a, Term is_steep)
{
    static const double up_to_half[] = {0.166667521, 0.0749530941, 0.0454691499, 0.0241847783,
                                        0.0421583056};
    return ODD_SERIES(WHERE(is_steep, SQRT(MUL(SUB(1, a), 0.5)), a), up_to_half);
}

Term formula_asin(Term x)
{
    const Term a = ABS(x), is_steep = GT(a, 0.5), flat = flat_arcsine(a, is_steep);
    return with_sign_of(x, WHERE(is_steep, ADD(MUL(flat, -2), M_PI_2), flat));
}

Term formula_acos(Term x)
{
    const Term a = ABS(x), is_steep = GT(a, 0.5), flat = with_sign_of(x, flat_arcsine(a, is_steep));
    return WHERE(is_steep, MADD(flat, 2, WHERE(LT(x, 0), M_PI, 0)), SUB(M_PI_2, flat));
}

// Gives the angle of the point (run, rise), where `slope` is the smaller of them over the larger.
static Term first_quadrant_angle(Term rise, Term run, Term slope)
{
    static const double up_to_one[] = {-0.333331525,  0.199937686,  -0.142110243,  0.106658928,
                                       -0.0755199343, 0.0432094261, -0.0163665209, 0.00292035984};
    const Term angle = ODD_SERIES(slope, up_to_one);
    return WHERE(GT(rise, run), SUB(M_PI_2, angle), angle);
}

Term formula_atan(Term x)
{
    const Term a = ABS(x);
    return with_sign_of(x, first_quadrant_angle(a, TERM(1), DIV(MINIMUM(a, 1), MAXIMUM(a, 1))));
}

// Two zeros have the slope 0, and two infinities the slope 1.
Term formula_atan2(Term a, Term b)
{
    const Term rise = ABS(a), run = ABS(b);
    const Term smaller = MINIMUM(rise, run), larger = MAXIMUM(MAXIMUM(rise, run), FLT_TRUE_MIN);
    const Term slope = WHERE(EQ(smaller, INFINITY), 1, DIV(MINIMUM(smaller, FLT_MAX), larger));
    const Term angle = first_quadrant_angle(rise, run, slope);
    const Term points_left = LT(with_sign_of(b, TERM(1)), 0);
    return with_sign_of(a, WHERE(points_left, SUB(M_PI, angle), angle));
}
