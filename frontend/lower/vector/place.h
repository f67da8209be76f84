// Lays a vector task's buffers out in UB by liveness. A load goes to bytes that have been idle for
// a while, which is what double-buffers it. What does not fit is reloaded or spilled, and the
// buffer whose next use is farthest goes first.
#pragma once

#include "frontend/lower/routine/emitter.h"
#include "frontend/lower/vector/draft.h"

// Gives the buffers addresses, adding spills and reloads where they do not all fit. If even one
// instruction's do not, it returns false and gives that instruction.
bool place_buffers(const VectorDraft *draft, bool prefer_half, InstrVec *placed,
                   RoutineFacts *facts, const Instr **misfit);
