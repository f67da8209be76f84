// Loops, and the instances and core groups that they cut a graph into.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_loop, rule_next_iteration, rule_end_loop, rule_submit;

// Gives the instance that a node made now belongs to.
uint32_t builder_instance(Builder *builder, bool computes);

// Checks that every place that `unroll` names had a loop.
bool builder_check_loops(Builder *builder);
