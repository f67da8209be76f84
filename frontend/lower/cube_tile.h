// Which cube tiles are legal, and which one `auto` means.
#pragma once

#include "frontend/graph/tuning.h"
#include "isa/chip/chip.h"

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

// The estimate by which `auto` ranks complete plans.
double matmul_plan_cycles(const Chip *chip, const MatmulProblem *problem, int64_t cores,
                          const MatmulPlan *plan);

// The length of each part of a split K; the last may be shorter.
int64_t matmul_part_k(const MatmulProblem *problem, const MatmulPlan *plan);

// The bytes that a [rows, cols] matrix takes in L1, L0A or L0B, and an accumulator in L0C.
int64_t nz_matrix_bytes(int64_t rows, int64_t cols, DType dtype);
int64_t accumulator_bytes(int64_t rows, int64_t cols);

// The L1 bytes that one block's row of bias and row of scales take.
int64_t epilogue_rows_bytes(const MatmulProblem *problem, int64_t cols);

// What k and n must be multiples of.
int64_t cube_tile_grain(const MatmulProblem *problem);

// For a tile that is already aligned.
bool cube_tile_fits(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile);
