// Applies a formula to the operands of a call: settles their dtype, broadcasts them, and gives the
// result their dtype again.
#pragma once

#include "frontend/graph/rules/formulas/term.h"

// It applies the formula in the op's row. Narrow floats are widened to fp32 first.
OpRule rule_formula;

OpRule rule_bitwise_not, rule_round, rule_multiply_add, rule_logical_and, rule_power;
