// The ops that move or reinterpret elements, and are made of the simpler ones in views.h.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_copy, rule_permute, rule_pad, rule_bitcast;
