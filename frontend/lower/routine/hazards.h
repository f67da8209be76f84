// Which earlier instructions of a routine each one must wait for.
#pragma once

#include "frontend/lower/routine/instrs.h"

// This many loads may run ahead of the arithmetic that the kernel wrote before them.
enum { LOADS_AHEAD = 4 };

// These name the latest conflicting instruction on each pipe, counted from 1, or 0 for none. A
// pipe finishes in order as far as flags can tell, so the latest stands for all the others.
typedef struct {
    uint32_t after[PIPE_COUNT];
} Predecessors;

typedef struct {
    Predecessors own;     // Its own pipe waits for these.
    Predecessors indices; // The scalar unit waits for these before it reads a move's indices.
    // It overwrites what the scalar unit reads here. It must be listed later, and needs no flag.
    uint32_t scalar_reader;
} Hazard;

// Returns one entry for each instruction; the caller frees them. Of GM, only the spill area can
// conflict.
Hazard *find_hazards(const InstrVec *instrs, uint32_t spill_arg);

// Moves loads up as far as their hazards allow, so that a full queue of arithmetic never holds
// them back.
void hoist_loads(InstrVec *instrs, uint32_t spill_arg);
