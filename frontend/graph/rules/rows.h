// The ops that work on whole lines of a value: sorts, scans, products, reductions with an index and
// compaction.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_topk, rule_sort, rule_argsort, rule_arg_reduce, rule_prod, rule_scan, rule_compact;
