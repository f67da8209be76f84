// What a plan for a matrix product would cost, worked out from the instructions' costs.
#pragma once

#include "frontend/lower/cube_tile.h"

typedef struct {
    const Chip *chip;
    const MatmulProblem *problem;
    int64_t cores;
} Planner;

typedef struct {
    double cycles;   // the launch aside
    int64_t cores;   // that get work
    int64_t swizzle; // the plan's, or the best if that is 0
} Estimate;

Estimate estimate_plan(const Planner *planner, const MatmulPlan *plan);

// Whether a tile's side along DIM_M or DIM_N runs along its operand's rows in GM.
static inline bool side_is_contiguous(const MatmulProblem *problem, int32_t dim)
{
    return dim == DIM_M ? problem->trans_a && !problem->a_is_nz
                        : !problem->trans_b && !problem->b_is_nz;
}
