// Under an AICPU, a routine stands for the code that PyPTO emits: one inlined call for each op on
// each tile. Its layout says what the scalar unit must fetch and run before it can issue each op.
//
// A static kernel has none. Its code would be a few loops, whose fetching is part of its launch.
#pragma once

#include "isa/program.h"

// A step is the code of one op, with that of the flags and barriers before it.
typedef struct {
    uint32_t instr, uop; // The decoder fills in the instruction's first micro-op.
    uint32_t end_line;   // The routine's code has filled so many lines of the cache by its end.
    uint32_t new_args[MAX_SOURCES + 1], new_arg_count; // No earlier op uses these arguments.
} CodeStep;

typedef struct {
    VEC(CodeStep) steps; // The last one stands for no instruction, and is never reached.
    uint32_t lines;
    int64_t op_cycles;   // The scalar unit runs one op's code for this long.
    bool reads_elements; // The scalar unit reaches into tensors.
} CodeLayout;

CodeLayout code_layout_of(const Routine *routine, const Chip *chip);
