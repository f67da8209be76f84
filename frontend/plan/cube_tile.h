// A matrix product as the planner sees it, and the rules that its tile must keep.
#pragma once

#include "frontend/graph/tuning.h"
#include "isa/chip/chip.h"

typedef struct {
    int64_t batch, extent[DIM_COUNT]; // m, k, n
    DType dtype, out_dtype;
    bool trans_a, trans_b, a_is_nz, b_is_nz, has_bias, has_scale;
    bool a_is_indexed, b_is_indexed;   // Indices choose that operand's rows, as it is stored.
    bool a_is_computed, b_is_computed; // An earlier task of the launch stores that operand.
} MatmulProblem;

typedef struct {
    CubeTile tile;
    int64_t split_k;  // K is cut into this many parts, each summed on a core of its own.
    int64_t swizzle;  // The task order covers this many rows of tiles together, column by column.
    int64_t l1_reuse; // A subgraph has this many tiles, as `cube_l1_reuse` would say,
    int64_t nbuffer;  // and a task this many subgraphs, as `cube_nbuffer` would.
} MatmulPlan;

// Checks alignment and fit. The error gives the numbers and a tile that would do.
bool cube_tile_check(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile,
                     Site site, Diag *diag);

// The tile must be aligned already.
bool cube_tile_fits(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile);

// A tile's k and n must be multiples of this.
int64_t cube_tile_grain(const MatmulProblem *problem);

// The planner's own tiles have an m that is a multiple of this: it is legal, and fills fractals.
int64_t cube_tile_row_grain(const MatmulProblem *problem);

// Tells whether the block in L1 is cut along m or n on its way to L0.
static inline bool cube_block_is_cut(const CubeTile *tile)
{
    return tile->l0[DIM_M] != tile->l1[DIM_M] || tile->l0[DIM_N] != tile->l1[DIM_N];
}

// Returns how many tiles a product's result has, over its whole batch. It saturates at INT64_MAX.
int64_t matmul_tile_count(const MatmulProblem *problem, const CubeTile *tile);

// Returns the length of each part of a split K; the last may be shorter.
int64_t matmul_part_k(const MatmulProblem *problem, const MatmulPlan *plan);

// A [rows, cols] matrix takes this many bytes in L1, L0A or L0B, and an accumulator in L0C.
int64_t nz_matrix_bytes(int64_t rows, int64_t cols, DType dtype);
int64_t accumulator_bytes(int64_t rows, int64_t cols);

// One block's row of bias and row of scales take this many bytes of L1.
int64_t epilogue_rows_bytes(const MatmulProblem *problem, int64_t cols);

// Tells whether a tile's side along DIM_M or DIM_N runs along its operand's rows in GM.
static inline bool side_is_contiguous(const MatmulProblem *problem, int32_t dim)
{
    return dim == DIM_M ? problem->trans_a && !problem->a_is_nz
                        : !problem->trans_b && !problem->b_is_nz;
}
