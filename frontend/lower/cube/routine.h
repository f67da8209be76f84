// Unrolls a cube task: blocks go from GM to L1, fragments of them from there to L0A and L0B, and
// sums through FixPipe back to GM.
#pragma once

#include "frontend/lower/cube/task.h"
#include "frontend/lower/routine/emitter.h"

// Writes the task's instructions, with addresses. `args` already holds every argument, under the
// input's index as its role, and MATMUL_INPUTS for results.
RoutineFacts write_cube_routine(const FusedGraph *fused, const CubeTask *task, Arguments *args,
                                InstrVec *out);
