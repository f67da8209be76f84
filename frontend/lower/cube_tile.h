// Which cube tiles are legal, and which one `auto` means.
#pragma once

#include "frontend/graph/tuning.h"
#include "isa/chip.h"

typedef struct {
    int64_t batch, extent[DIM_COUNT]; // m, k, n
    DType dtype, out_dtype;
    bool trans_a, trans_b, a_is_nz, b_is_nz, has_bias, has_scale;
} MatmulProblem;

typedef struct {
    CubeTile tile;
    int64_t split_k; // parts of K, each summed on a core of its own
    int64_t swizzle; // rows of tiles that the task order covers together, column by column
} MatmulPlan;

// Checks alignment and fit. The error gives the numbers and a tile that would do.
bool cube_tile_check(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile,
                     Site site, Diag *diag);

// Fills in whatever `plan` leaves at 0, for a product that has `cores` cube cores to itself.
void matmul_plan_complete(const Chip *chip, const MatmulProblem *problem, int64_t cores,
                          MatmulPlan *plan);
