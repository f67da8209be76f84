// This pass checks that the parts of each fused task can run side by side, and that no other task
// uses a cross-core counter.
#pragma once

#include "isa/verify/verifier.h"

// Each routine has an entry of `proofs`. It leaves the task list in a topological order if there is
// any fused task, so that the parts stay together in program_task_order.
bool verify_fused_parts(const Program *program, const RoutineProof *proofs, Diag *diag);
