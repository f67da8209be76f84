// This file serves any processor, with GCC's generic vectors, four lanes wide.
#include "sim/values/simd/simd.h"

#include "sim/values/simd/all_loops.h"

void execute_portable(const BoundInstr *bound)
{
    execute_by_loops(bound);
}
