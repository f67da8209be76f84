// Holds the tracking of undefined elements to the evaluator, which tracks nothing.
#pragma once

#include "frontend/eval/eval.h"
#include "sim/values/undefined/leaks.h"

// A kernel that leaks on purpose has outputs whose names start with "planted".
bool has_planted_leak(const Graph *graph);

// Those outputs must leak, and without them none may. Also, any element that changes when the
// evaluator is given other stale values must be among the leaks. `expected` is with stale zeros.
// This changes the graph.
bool leaks_are_right(Graph *graph, const Evaluation *expected, const Leaks *leaks, Diag *diag);
