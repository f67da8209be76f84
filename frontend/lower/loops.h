// Lists of instructions, and the folding of loop nests into their planes, rows and columns.
#pragma once

#include "base/arith.h"
#include "frontend/lower/nest.h"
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

// Loops around an instruction, outermost first.
typedef struct {
    int32_t count;
    struct Loop {
        int64_t count, stride_bytes[OPERAND_COUNT];
    } loop[NEST_MAX_MODES];
} Loops;

// Adds an innermost loop, unless it runs once or merely continues the one before.
void loops_add(Loops *loops, struct Loop loop);

// Makes a loop one of the instruction's own dimensions.
void instr_take_loop(Instr *instr, Dim dim, const struct Loop *loop);

// Appends `instr` for every iteration. The longest loops become its planes and, if it has no rows
// yet (an extent of 0), its rows.
void emit_loops(Instr instr, Loops loops, InstrVec *out);
