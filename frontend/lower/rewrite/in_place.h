// Recognises an update in place, which needs no order but that of its ops' inputs.
//
//     %0 = read t
//     %1 = + %0, 1              Each element is stored only after the one op that reads it has run.
//     assemble %1 into t
#pragma once

#include "frontend/lower/dataflow.h"

// Counts, for each node, the inputs that name it. The caller frees the counts.
uint32_t *count_uses(const Dataflow *flow);

// Tells whether `write` replaces just the box that `earlier` reads, and each element that it stores
// depends on every op that takes the old one. Those ops must then compute each tile only once.
bool rewrites_in_place(const Dataflow *flow, const uint32_t *use_counts, NodeId earlier,
                       NodeId write);
