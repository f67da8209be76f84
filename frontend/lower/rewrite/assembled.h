// Lets ops take the parts of a temporary straight from where they come from, as PyPTO's tile graph
// does. A read of workspace that its own instance has just assembled becomes a cat of those values.
//
//     assemble %0 into t[0:128]
//     assemble %1 into t[128:256]      =>    %3 = cat %0, %1
//     %3 = read t
#pragma once

#include "frontend/lower/dataflow.h"

// It may leave nodes unused, and writes that nothing reads.
Dataflow forward_assembles(const Dataflow *flow, Arena *arena);
