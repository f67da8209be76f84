// This file is compiled with AVX-512 F, BW, DQ and VL.
#include "sim/values/simd/simd.h"

#ifdef __x86_64__
#include "sim/values/simd/all_loops.h"

void execute_avx512(const BoundInstr *bound)
{
    execute_by_loops(bound);
}
#endif
