// The cost model of vector ops. It works from the instructions' costs, and simulates nothing.
#pragma once

#include "frontend/plan/vector_costs.h"

// The problem's cores take this long over `repeats` copies of it, with what it adds to the launch.
// `merge` is as `vec_nbuffer`.
double vector_price(const Chip *chip, const VectorProblem *problem, const TileCosts *costs,
                    int64_t repeats, int64_t merge);
