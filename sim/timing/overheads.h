// Under an AICPU, a task holds its scalar unit for more than issue: it fetches its arguments
// through the data cache, fills the instruction cache, and runs the code of each op.
//
// Every miss takes a fixed time, and is no traffic: code and records are small and stay in L2.
#pragma once

#include "sim/timing/core.h"

// Charges what comes before the first instruction of the task that the core has just started.
void overheads_begin_task(Engine *engine, Core *core);

// Charges core->next_step, and moves past it.
void overheads_take_step(Engine *engine, Core *core);
