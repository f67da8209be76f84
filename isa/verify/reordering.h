// The rules that only the instructions which sort and compact have.
#pragma once

#include "isa/verify/verifier.h"

// Any other vector instruction passes. The operands' spaces and dtypes must have been checked.
bool verify_reordering(const RoutineProof *proof, const Instr *instr);
