// Lists of instructions, and their operands by number.
#pragma once

#include "base/arith.h"
#include "base/vec.h"
#include "isa/instr.h"

typedef VEC(Instr) InstrVec;

// The destination is operand 0.
static inline Operand *operand_at(Instr *instr, int32_t index)
{
    return index == 0 ? &instr->dst : &instr->src[index - 1];
}

static inline const Operand *operand_of(const Instr *instr, int32_t index)
{
    return index == 0 ? &instr->dst : &instr->src[index - 1];
}
