// The formulas for powers and roots.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

UnaryFormula formula_cbrt;
BinaryFormula formula_pow, formula_hypot;
