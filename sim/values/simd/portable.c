// For any processor: GCC's generic vectors, four lanes wide.
#include "sim/values/simd/simd.h"

#include "sim/values/simd/all_loops.h"

void execute_portable(const Step *step)
{
    execute_by_loops(step);
}
