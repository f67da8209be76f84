// Finds the tensors into which no op rounds a float. isa/analysis/rounded.h answers that for each
// element, but from instructions, among which an exact floor_div looks like any other division.
#pragma once

#include "frontend/graph/graph.h"

// Returns a flag for each tensor, which is set if nodes write it, and only with exact values.
// Release them with free().
bool *graph_exact_tensors(const Graph *graph);
