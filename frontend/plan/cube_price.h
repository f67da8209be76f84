// The cost model of matrix products. It works from the instructions' costs, and simulates nothing.
#pragma once

#include "frontend/plan/cube_tile.h"

// A product, and the part of a chip that it has to itself.
typedef struct {
    const Chip *chip;
    const MatmulProblem *problem;
    int64_t cores;
} CubeJob;

typedef struct {
    double cycles;   // These leave out the launch.
    int64_t cores;   // This many get work.
    int64_t swizzle; // This is the plan's, or the best if the plan leaves it at 0.
} CubePrice;

// The plan must be complete but for its swizzle.
CubePrice cube_price(const CubeJob *job, const MatmulPlan *plan);

// `cube_price` takes double buffering for granted, as `auto` can. This prices any legal tile, and
// adds the launch of its cores.
double cube_plan_cycles(const CubeJob *job, const MatmulPlan *plan);
