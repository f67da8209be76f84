// This file is compiled with AVX-512 and its int8 dot product.
#include "sim/values/simd/simd.h"

#ifdef __x86_64__
#include "sim/values/simd/all_loops.h"

void execute_avx512_vnni(const BoundInstr *bound)
{
    execute_by_loops(bound);
}
#endif
