// This file is compiled with AVX-512 and its int8 dot product, which only one instruction can use.
#include "sim/values/simd/simd.h"

#ifdef __x86_64__
#include "sim/values/simd/mmad_loops.h"

void execute_avx512_vnni(const BoundInstr *bound)
{
    if (bound->instr->op == OP_MMAD && bound->src[0].dtype == DTYPE_INT8)
        multiply(bound, DTYPE_INT8);
    else
        execute_avx512(bound);
}
#endif
