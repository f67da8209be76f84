// Prices the vector instructions that say `by_row` or `serial`. A plain one is charged the best
// sequence of the hardware's instructions. These are charged the loops of PyPTO's tile library,
// whose steps were read from its source and from pto-isa's.
#pragma once

#include "isa/chip/chip.h"
#include "isa/opcodes.h"

// Tells whether the library has a form of this arithmetic that takes a repeated row as it is, and
// one for a repeated column. Any other instruction has such an operand written out first.
static inline bool opcode_broadcasts_inline(Opcode op)
{
    return op == OP_VADD || op == OP_VSUB || op == OP_VMUL || op == OP_VDIV || op == OP_VMAX ||
           op == OP_VMIN || op == OP_VMADD;
}

int64_t by_row_busy_cycles(const Chip *chip, const Instr *instr);
