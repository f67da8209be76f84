// A discrete-event simulation, in integer cycles, finds how long one launch takes and why.
// docs/scheduling.md gives the rules. Other folders reach it through sim/device.h.
#pragma once

#include "sim/memory/memory.h"
#include "sim/timing/decode.h"
#include "sim/timing/options.h"

// Simulates the launch that `memory` has begun. `result` starts zeroed, and stays so on failure.
bool timing_simulate(const DecodedProgram *decoded, MemorySystem *memory,
                     const TimingOptions *options, SimResult *result, Diag *diag);
