// Explains why a vector task does not fit UB, and finds a tile that should.
#pragma once

#include "frontend/lower/routine/emitter.h"
#include "frontend/lower/vector/draft.h"

// The instruction is one of the draft's, which is of this root. If the planner chose the tile, the
// emitter's table notes that choice.
void report_misfit(Emitter *emitter, uint32_t root, const VectorDraft *draft, const Instr *misfit);
