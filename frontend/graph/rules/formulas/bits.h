// The formulas on the bits of integers, and on conditions.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

UnaryFormula formula_bitwise_not, formula_logical_not;
BinaryFormula formula_bitwise_and, formula_bitwise_or, formula_bitwise_xor, formula_shift_left,
    formula_shift_right;
