// The ops that say what padding holds: allow_undefined and fill_padding.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_allow_undefined, rule_fill_padding;

// Gives x with `value` in place of its padding, so that all of it is valid.
Value builder_fill_padding(Builder *builder, Value x, Number value);
