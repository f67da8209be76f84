// The cost model of vector ops. It works from the instructions' costs, and simulates nothing.
#pragma once

#include "frontend/plan/vector_tile.h"

// The vector unit takes this long over one part of the domain, if each op waits for the last.
int64_t vector_unit_cycles(const Chip *chip, const VectorProblem *problem, const Shape *part);

// The problem's cores take this long over `repeats` copies of it, cut into this tile. The price
// includes their launch, and leaves out HBM's bandwidth, which no tile changes.
double vector_plan_cycles(const Chip *chip, const VectorProblem *problem, int64_t repeats,
                          const Shape *tile);
