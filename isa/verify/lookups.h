// The rules of the instructions in which indices choose columns within UB.
#pragma once

#include "isa/verify/verifier.h"

// The operands in memory must have been found to lie in UB.
bool verify_lookup(const RoutineProof *proof, const Instr *instr);
