// The ops that change a tensor at places that indices name.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_scatter, rule_index_add, rule_index_put;
