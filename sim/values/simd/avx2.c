// This file is compiled with AVX2, FMA and F16C.
#include "sim/values/simd/simd.h"

#ifdef __x86_64__
#include "sim/values/simd/all_loops.h"

void execute_avx2(const BoundInstr *bound)
{
    execute_by_loops(bound);
}
#endif
