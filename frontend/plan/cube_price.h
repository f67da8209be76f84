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

CubePrice cube_price(const CubeJob *job, const MatmulPlan *plan);

// Returns the price with the launch of its cores added.
double cube_launched_cycles(const CubeJob *job, const MatmulPlan *plan);
