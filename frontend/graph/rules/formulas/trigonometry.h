// The formulas of the circular functions and their inverses.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

UnaryFormula formula_sin, formula_cos, formula_tan, formula_asin, formula_acos, formula_atan;
BinaryFormula formula_atan2;
