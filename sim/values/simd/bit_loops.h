// These loops work on the bits of elements: and, or, not and the shifts.
#pragma once

#include "sim/values/simd/vector_loops.h"

static inline void logic_run(const Run *run)
{
    const Opcode op = run->bound->instr->op;
    const uint8_t *a = raw_source(run, 0), *b = op == OP_VNOT ? a : raw_source(run, 1);
    const int64_t count = run->count * run->bound->dst.element_bytes;
    uint8_t *out = run->out;
    if (op == OP_VAND)
        EACH(out[i] = a[i] & b[i]);
    else if (op == OP_VOR)
        EACH(out[i] = a[i] | b[i]);
    else
        EACH(out[i] = (uint8_t)~a[i]);
}

static inline void run_logic(const BoundInstr *bound)
{
    for_each_run(bound, logic_run);
}

// The shifts are made on 64 bits, since C has none by a type's whole width.
static inline void shift_run(const Run *run)
{
    const DType dtype = run->bound->dst.dtype;
    const uint32_t *in = run_source(run, 0), moving = (uint32_t)dtype_info(dtype)->highest;
    const uint64_t by = number_load(run->in[1], dtype).bits;
    const int64_t count = run->count;
    uint32_t *result = ((RunBuffers *)run->bound->scratch)->result;
    if (run->bound->instr->op == OP_VSHL)
        EACH(result[i] = ((uint32_t)((uint64_t)in[i] << by) & moving) | (in[i] & ~moving));
    else if (dtype == DTYPE_UINT32)
        EACH(result[i] = (uint32_t)((uint64_t)in[i] >> by));
    else
        EACH(result[i] = (uint32_t)((int64_t)(int32_t)in[i] >> by));
    narrow_integers(run->out, dtype, (const int32_t *)result, count);
}

static inline void run_shift(const BoundInstr *bound)
{
    for_each_run(bound, shift_run);
}
