// The cost model of matrix products. It works from the instructions' costs, and simulates nothing.
#pragma once

#include "frontend/plan/cube_job.h"

// Prices any legal plan that has its tile and its split, with what it adds to the launch. If the
// plan leaves its swizzle at 0, that becomes the best.
double cube_price(const CubeJob *job, MatmulPlan *plan);

// This is several times quicker, as it prices an open swizzle at a usual height, and leaves it
// open.
double cube_price_roughly(const CubeJob *job, const MatmulPlan *plan);

// No depth, order or merging gives a price below this, for the plan's block and split.
double cube_price_floor(const CubeJob *job, const MatmulPlan *plan);
