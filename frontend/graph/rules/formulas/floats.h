// The formulas for a number's sign, class and whole part, and the pieces that other formulas share.
//
// Formulas on floats get fp32. Both sides of a WHERE are computed for every element, so each side's
// argument is first clamped to where that side is finite: `--check` names the line of the first NaN
// or infinity, and must not blame a formula for one that it was going to discard.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

#include <float.h>
#include <math.h>

UnaryFormula formula_floor, formula_ceil, formula_trunc, formula_sign, formula_signbit,
    formula_isfinite, formula_isnan, formula_reciprocal;
BinaryFormula formula_copysign;

// An integer stays as it is.
Term whole_number(Term x, Rounding rounding);

// Gives `magnitude`, whose own sign bit is clear, the sign bit of x.
Term with_sign_of(Term x, Term magnitude);

// Keeps the leading 12 bits of the 24, so that the product of two such halves is exact.
Term high_half(Term x);

// Gives x * 2^n, with one rounding, for a whole n within 250 of 0.
Term times_power_of_two(Term x, Term n);

// The coefficients start with the constant one.
Term polynomial(Term x, const double *coefficients, size_t count);
#define POLYNOMIAL(x, coefficients) polynomial(x, coefficients, COUNT_OF(coefficients))

// Gives x + x^3 * P(x^2), which is as exact near 0 as x is.
Term odd_series(Term x, const double *coefficients, size_t count);
#define ODD_SERIES(x, coefficients) odd_series(x, coefficients, COUNT_OF(coefficients))
