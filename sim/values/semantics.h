// This says what each instruction means, an element at a time. This defines the bits: the
// vectorised code must match it, and leaves the rare cases to it.
#pragma once

#include "sim/values/bound_instr.h"

// Executes any instruction but the four that only order others.
void execute_by_definition(const BoundInstr *bound);

// Returns an fp32 scale as FixPipe applies it.
float fixpipe_scale(const View *scale, int64_t col);
