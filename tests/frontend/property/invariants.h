// What graph.h promises the compiler and the evaluator, checked node by node.
#pragma once

#include "frontend/graph/graph.h"

bool graph_keeps_invariants(const Graph *graph, Diag *diag);
