// A prefix is the part of a graph that one tensor's contents depend on, as a graph of its own.
#pragma once

#include "frontend/graph/graph.h"

// The last of `barriers` ends the prefix, and the others cut the nodes before it into stretches.
// A stretch is kept or dropped whole, since the compiler plans neighbouring products together, and
// another plan could round otherwise. Tensors keep their indices. The prefix borrows from `graph`.
Graph *graph_prefix(const Graph *graph, uint32_t tensor, const IndexVec *barriers);
