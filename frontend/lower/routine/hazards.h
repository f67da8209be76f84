// Which earlier instructions of a routine each one must wait for.
#pragma once

#include "frontend/lower/routine/instrs.h"

// This many loads may run ahead of the arithmetic that the kernel wrote before them.
enum { LOADS_AHEAD = 4 };

// A hazard names the latest conflicting instruction on each pipe, counted from 1, or 0 for none. A
// pipe finishes in order as far as flags can tell, so the latest stands for all the others.
typedef struct {
    uint32_t after[PIPE_COUNT];
} Hazard;

// Returns one entry for each instruction; the caller frees them. Of GM, only the spill area can
// conflict.
Hazard *find_hazards(const InstrVec *instrs, uint32_t spill_arg);

// Moves loads up as far as their hazards allow, so that a full queue of arithmetic never holds
// them back.
void hoist_loads(InstrVec *instrs, uint32_t spill_arg);
