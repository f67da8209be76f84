// The cost model of vector ops. It works from the instructions' costs, and simulates nothing.
#pragma once

#include "frontend/plan/vector_tile.h"

// The vector unit takes this long over one part of the domain, if each op waits for the last.
int64_t vector_unit_cycles(const Chip *chip, const VectorProblem *problem, const Shape *part);
