// The scalar unit has instructions of its own, and issues nothing else until each is over.
//
// A loop that reaches GM is followed step by step, since each miss in the data cache goes through
// L2 like any transfer. An indexed move is such a loop, whose steps queue a row each.
#pragma once

#include "sim/timing/core.h"

// Carries on with a micro-op of pipe S. Returns false if it waits for something not yet known, and
// must be called again.
bool scalar_execute(Engine *engine, Core *core, const MicroOp *uop);
