// This pass works out what a fused task's counters order, and checks that none can overflow.
//
// A routine's own clocks say how many of its cross_waits have passed at each instruction. So it is
// enough to know, for each such wait, a clock of every part.
#pragma once

#include "isa/fused.h"
#include "isa/verify/verifier.h"

typedef struct {
    // It is the routine's proof, with clocks of its own that add what comes back from other cores.
    RoutineProof own;
    Clock *seen; // Row n has a clock for each part, which holds once n cross_waits have passed.
} PartProof;

typedef struct {
    const FusedTask *fused; // This is the first that it holds for.
    PartProof *parts;
} FusedProof;

// Fused tasks that run the same routines, placed alike, share a proof. Zero-initialise it.
typedef struct {
    const Program *program;
    VEC(FusedProof) distinct;
    IndexVec of_fused; // Each of Program.fused has its entry of `distinct`.
} FusedProofs;

// Each routine has an entry of `routines`, which are borrowed. Free the proofs even if it fails.
bool fused_prove(FusedProofs *proofs, const Program *program, const RoutineProof *routines,
                 Diag *diag);
void fused_proofs_free(FusedProofs *proofs);

// Tells whether `earlier` has certainly ended when `later` starts, in the same fused task.
bool fused_orders(const FusedProofs *proofs, TaskAccess earlier, TaskAccess later);
