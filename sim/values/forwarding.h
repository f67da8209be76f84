// Forwarding is copy propagation, for the host's sake. The chip must carry a product's operands
// through L1 and L0, but the host can read the same bytes where they lie in GM:
//
//     move l1@0, $a@0
//     move l0a@0, l1@4096              ->     mmad l0c@0, $a@32, l0b@0
//     mmad l0c@0, l0a@0, l0b@0
//
// It follows the bytes that the instructions state, so it changes no result, even of a kernel whose
// addresses are wrong. Timing never sees it.
#pragma once

#include "isa/program.h"

// Zero-initialised, it forwards nothing.
typedef struct {
    // Each routine has NULL, or an entry for each instruction: what to execute in its place, which
    // is NULL for a move that nothing reads any more, and for what only orders others.
    const Instr ***of_routine;
    Arena arena;
} Forwarding;

// The program must be verified. `orders` has routine_run_order of each routine.
Forwarding forwarding_find(const Program *program, uint32_t *const *orders);
void forwarding_free(Forwarding *forwarding);

static inline const Instr *const *forwarded_instrs(const Forwarding *forwarding, uint32_t routine)
{
    return forwarding->of_routine ? forwarding->of_routine[routine] : NULL;
}
