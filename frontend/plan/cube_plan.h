// Chooses the cube tile, the split of K and the swizzle that `auto` means.
#pragma once

#include "frontend/plan/cube_tile.h"

// Fills in whatever `plan` leaves at 0, for a product that has `cores` cube cores to itself.
void matmul_plan_complete(const Chip *chip, const MatmulProblem *problem, int64_t cores,
                          MatmulPlan *plan);
