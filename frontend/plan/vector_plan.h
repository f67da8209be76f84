// Shortlists the plans that `auto` may mean for a chain of vector ops: its tile and its merging.
#pragma once

#include "frontend/plan/shortlist.h"

// There is at least one plan. Each keeps `merge`, the kernel's `vec_nbuffer`, unless that is 0.
Shortlist vector_shortlist(const Chip *chip, const VectorProblem *problem, int64_t merge);
