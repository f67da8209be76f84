// These rules say which elements of an instruction's result are undefined, given those of its
// sources. A rule may call a defined element undefined, but never the reverse.
#pragma once

#include "sim/values/undefined/marks.h"

// Writes the marks of the destination. The data must still be as it is before the instruction.
void propagate_marks(const MarkedInstr *marked);

// Tells whether the result can keep a mark that the destination had before.
bool keeps_destination_marks(const Instr *instr);
