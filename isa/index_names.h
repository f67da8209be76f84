// The compiler cuts a kernel's indices into tiles, and tasks share routines. These records lead
// back from an instruction's own indices to the kernel's, so that a fault can name one.
#pragma once

#include "isa/instr.h"

// The indices that one op was given are the box at `offset` of a tensor or of a computed value.
typedef struct {
    uint32_t tensor; // It is NO_INDEX for a computed value.
    Shape box;
    int64_t offset[MAX_RANK];
} IndexName;

// Element (p, r, c) of an instruction's indices is this far into the box, in row-major order:
// first + p * step[DIM_PLANE] + r * step[DIM_ROW] + c * step[DIM_COL].
typedef struct {
    uint32_t name; // It indexes the program's names.
    int64_t first, step[DIM_COUNT];
} IndexOrigin;

// A task has an origin for each such instruction, in the routine's order.
static inline bool instr_has_index_origin(const Instr *instr)
{
    return opcode_table[instr->op].index_sources && instr_pipe(instr) != PIPE_V;
}

// Returns text such as "element [2, 0] of 'slots'". `tensor_name` is NULL for a computed value.
ShortText index_element_text(const IndexName *name, const char *tensor_name, int64_t position);
