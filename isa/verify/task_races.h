// Races on GM: every conflict must be covered by flags within a task, by counters between the parts
// of a fused task, or by dependencies between two tasks.
#pragma once

#include "isa/verify/fused_proof.h"

// Each routine has an entry of `proofs`, and `order` is from program_task_order.
bool verify_global_accesses(const Program *program, const RoutineProof *proofs,
                            const FusedProofs *fused, const uint32_t *order, Diag *diag);
