// The ops that count positions: arange, and the triangles of a matrix.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_arange, rule_triu, rule_tril;
