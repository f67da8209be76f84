// An ancestry tells whether dependencies make one task's access end before another task starts.
#pragma once

#include "isa/verify/verifier.h"

typedef struct Ancestry Ancestry;

// `proofs` is by routine, and `order` is topological. The program and the proofs are borrowed.
Ancestry *ancestry_new(const Program *program, const RoutineProof *proofs, const uint32_t *order);
void ancestry_free(Ancestry *ancestry);

// It is fastest when the questions about one later task come together.
bool ancestry_orders(Ancestry *ancestry, TaskAccess earlier, uint32_t later);

// After a question answered no, returns a signal of `task` that the later task does wait for, or 0.
uint32_t ancestry_signal_of(const Ancestry *ancestry, uint32_t task);
