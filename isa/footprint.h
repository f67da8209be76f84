// The bytes of GM that a routine touches, relative to its arguments.
#pragma once

#include "isa/history.h"
#include "isa/program.h"

typedef struct {
    uint32_t arg, instr;
    AccessKind kind;
    Box box;
} ArgAccess;

typedef VEC(ArgAccess) ArgAccesses;

typedef struct {
    ArgAccesses all;   // in an order in which the routine can run
    ArgAccesses brief; // the same bytes, with the reads of read-only arguments joined up
    bool *writes;      // by argument
} Footprint;

// The routine must be free of deadlock.
Footprint routine_footprint(const Routine *routine);
void footprint_free(Footprint *footprint);

// The operand of an instruction that lies in GM, or NULL. Only moves have one.
const Operand *instr_gm_operand(const Instr *instr);

// What an instruction does to one of its operands.
AccessKind operand_access(const Instr *instr, const Operand *operand);
