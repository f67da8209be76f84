// A flow says where an instruction's local operand comes from, within one routine.
#pragma once

#include "isa/program.h"

// Operand `operand` of `reader`, numbered as for instr_operand, reads bytes that `writer` wrote
// last. Both index the routine's instructions.
typedef struct {
    uint32_t reader, operand, writer;
} Flow;

typedef VEC(Flow) Flows;

// `order` is from routine_run_order.
static inline uint32_t instr_at_turn(const uint32_t *order, uint32_t turn)
{
    return order ? order[turn] : turn;
}

// The readers come in `order`, and the flows of one operand together. One may be listed twice.
Flows routine_flows(const Routine *routine, const uint32_t *order);

// Returns a flag for each argument, which tells whether the routine stores to it. Free it.
bool *routine_written_args(const Routine *routine);
