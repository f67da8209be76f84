// This pass checks that a fused task's sets and waits pair off: each counter has one mode, no part
// waits for ever, and no set is left over.
#pragma once

#include "isa/analysis/order_fused.h"
#include "isa/verify/verifier.h"

// This holds a fused task that has been played, for faults to describe.
typedef struct {
    const Program *program;
    const FusedTask *fused;
    const FusedPlay *play;
    Diag *diag;
} Pairing;

bool verify_counters(const Pairing *pairing);

// These begin a fault at one instruction of a part, and add a line that cites another. Each names
// the instruction and its task, for the caller to go on.
void fault_at_step(const Pairing *pairing, PartStep step, const char *kind);
void cite_step(const Pairing *pairing, PartStep step);
