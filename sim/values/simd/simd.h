// The vectorised instructions are written once, in the *_loops.h files, and compiled for each
// target by the file that bears its name.
#pragma once

#include "base/host.h"
#include "sim/values/bound_instr.h"

// Each takes any instruction but the four that only order others, and gives the same bytes as
// execute_by_definition, except that a NaN in L0C gets its canonical bits only on the way out.
// All but the first exist on x86-64 alone.
InstrFunction execute_portable, execute_avx2, execute_avx512, execute_avx512_vnni;
