// The tally turns the state of a finished run into its SimResult.
#pragma once

#include "sim/timing/engine.h"

// Sizes the result's tables, before the run fills any of them.
void tally_begin(const Engine *engine);

// The kernel is reported complete at `end`.
void tally_finish(Engine *engine, Stamp end, const MemoryStats *stats);
