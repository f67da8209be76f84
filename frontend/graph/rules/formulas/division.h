// The formulas for whole quotients and what they leave over.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

BinaryFormula formula_fmod, formula_remainder, formula_floor_div, formula_ceil_div, formula_gcd;

// Gives the multiple of an even `unit` that is nearest to x, and the even multiple in a tie.
Term nearest_multiple(Term x, double unit);
