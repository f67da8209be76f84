// The formulas that rest on exp and ln: other bases, the hyperbolic functions and the error
// function.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

UnaryFormula formula_exp2, formula_expm1, formula_log2, formula_log10, formula_log1p, formula_sinh,
    formula_cosh, formula_tanh, formula_asinh, formula_acosh, formula_atanh, formula_erf,
    formula_erfc;
