#include "frontend/plan/cube_tile.h"

#include "isa/opcodes.h"

#include <inttypes.h>

static const char *const dim_names[DIM_COUNT] = {[DIM_M] = "m", [DIM_K] = "k", [DIM_N] = "n"};

// A tile asks this of one buffer.
typedef struct {
    Space space;
    const char *what;
    int64_t bytes;
} Need;

int64_t nz_matrix_bytes(int64_t rows, int64_t cols, DType dtype)
{
    return round_up(rows, FRACTAL_ROWS) * round_up(cols * dtype_bytes(dtype), BLOCK_BYTES);
}

int64_t accumulator_bytes(int64_t rows, int64_t cols)
{
    return round_up(rows, FRACTAL_ROWS) * round_up(cols, L0C_STRIP_COLS) * dtype_bytes(DTYPE_FP32);
}

int64_t epilogue_rows_bytes(const MatmulProblem *problem, int64_t cols)
{
    return (problem->has_bias + problem->has_scale) * accumulator_bytes(1, cols) / FRACTAL_ROWS;
}

int64_t cube_tile_grain(const MatmulProblem *problem)
{
    return max_i64(FRACTAL_ROWS, BLOCK_BYTES / dtype_bytes(problem->dtype));
}

int64_t cube_tile_row_grain(const MatmulProblem *problem)
{
    return problem->trans_a ? cube_tile_grain(problem) : FRACTAL_ROWS;
}

int64_t matmul_tile_count(const MatmulProblem *problem, const CubeTile *tile)
{
    return mul_saturating(problem->batch, ceil_div(problem->extent[DIM_M], tile->l1[DIM_M]) *
                                              ceil_div(problem->extent[DIM_N], tile->l1[DIM_N]));
}

int64_t matmul_part_k(const MatmulProblem *problem, const MatmulPlan *plan)
{
    const int64_t share = ceil_div(problem->extent[DIM_K], plan->split_k);
    // Whole blocks keep every part's loads aligned, if that leaves work for all the parts.
    const int64_t blocks = round_up(share, plan->tile.l1[DIM_K]);
    if (ceil_div(problem->extent[DIM_K], blocks) == plan->split_k)
        return blocks;
    const int64_t step = plan->tile.l0[DIM_K];
    return round_up(share, share >= step ? step : cube_tile_grain(problem));
}

// An L0 extent must be a multiple of this.
static int64_t alignment_of(const MatmulProblem *problem, int32_t dim)
{
    if (dim != DIM_M)
        return cube_tile_grain(problem);
    return max_i64(problem->a_is_nz ? FRACTAL_ROWS : 1,
                   problem->trans_a ? BLOCK_BYTES / dtype_bytes(problem->dtype) : 1);
}

static int64_t operand_bytes(const MatmulProblem *problem, int64_t rows, int64_t cols)
{
    const int64_t grain = cube_tile_grain(problem);
    return round_up(rows, grain) * round_up(cols, grain) * dtype_bytes(problem->dtype);
}

// Returns the first buffer that the tile overflows, or SPACE_NONE if it fits.
static Need first_overflow(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile)
{
    const int64_t *l0 = tile->l0, *l1 = tile->l1;
    const int64_t b_k = cube_tile_b_l1_k(tile);
    const bool all_live = problem->extent[DIM_K] > min_i64(l1[DIM_K], b_k);
    const int64_t accumulators = l1[DIM_M] / l0[DIM_M] * (l1[DIM_N] / l0[DIM_N]);
    const int64_t accumulator = accumulator_bytes(l0[DIM_M], l0[DIM_N]);
    const Need needs[] = {
        {SPACE_L0A, "its piece of A", operand_bytes(problem, l0[DIM_M], l0[DIM_K])},
        {SPACE_L0B, "its piece of B", operand_bytes(problem, l0[DIM_K], l0[DIM_N])},
        {SPACE_L0C, "its accumulator", accumulator},
        {SPACE_L0C, "the accumulators of an L1 block, which K's length keeps alive together",
         all_live ? accumulators * accumulator : 0},
        {SPACE_L1, "its blocks of A and B",
         operand_bytes(problem, l1[DIM_M], l1[DIM_K]) + operand_bytes(problem, b_k, l1[DIM_N]) +
             epilogue_rows_bytes(problem, l1[DIM_N])},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].bytes > chip->buffer_bytes[needs[i].space])
            return needs[i];
    return (Need){.space = SPACE_NONE};
}

static bool is_within_one_mmad(const Chip *chip, const CubeTile *tile)
{
    return max_i64(tile->l0[DIM_M], max_i64(tile->l0[DIM_K], tile->l0[DIM_N])) <=
           chip->cube.max_extent;
}

bool cube_tile_fits(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile)
{
    return first_overflow(chip, problem, tile).space == SPACE_NONE &&
           is_within_one_mmad(chip, tile);
}

// Appends a legal tile near this one, if the chip has room for any. Returns false.
static bool suggest(const Chip *chip, const MatmulProblem *problem, CubeTile tile, Diag *diag)
{
    tile.b_l1_k = 0;
    for (;;) {
        int32_t largest = 0;
        for (int32_t dim = 0; dim < DIM_COUNT; dim++) {
            tile.l0[dim] = round_up(tile.l0[dim], alignment_of(problem, dim));
            tile.l1[dim] = max_i64(tile.l0[dim], round_down(tile.l1[dim], tile.l0[dim]));
            largest = tile.l1[dim] > tile.l1[largest] ? dim : largest;
        }
        if (cube_tile_fits(chip, problem, &tile))
            return diag_append(diag, "; try cube_tile=%s, or auto", cube_tile_text(&tile).text);
        if (tile.l1[largest] <= cube_tile_grain(problem))
            return diag_append(diag, "; no tile fits this chip's buffers");
        tile.l1[largest] = max_i64(tile.l1[largest] / 2, cube_tile_grain(problem));
        tile.l0[largest] = min_i64(tile.l0[largest], tile.l1[largest]);
    }
}

bool cube_tile_check(const Chip *chip, const MatmulProblem *problem, const CubeTile *tile,
                     Site site, Diag *diag)
{
    const ShortText text = cube_tile_text(tile);
    for (int32_t dim = 0; dim < DIM_COUNT; dim++) {
        const int64_t l0 = tile->l0[dim], l1 = tile->l1[dim];
        if (l0 % alignment_of(problem, dim) != 0)
            diag_invalid(diag, site,
                         "cube tile %s: %s is %" PRId64 ", and with these %s operands it must be "
                         "a multiple of %" PRId64,
                         text.text, dim_names[dim], l0, dtype_names[problem->dtype],
                         alignment_of(problem, dim));
        else if (l1 % l0 != 0)
            diag_invalid(diag, site,
                         "cube tile %s: %s is %" PRId64 " in L1, which is no multiple of its "
                         "%" PRId64 " in L0",
                         text.text, dim_names[dim], l1, l0);
        else
            continue;
        return suggest(chip, problem, *tile, diag);
    }
    const Need need = first_overflow(chip, problem, tile);
    if (need.space == SPACE_NONE && is_within_one_mmad(chip, tile))
        return true;
    if (need.space == SPACE_NONE)
        diag_invalid(diag, site,
                     "cube tile %s has an extent in L0 beyond cube.max_extent, which is %" PRId64,
                     text.text, chip->cube.max_extent);
    else
        diag_invalid(diag, site,
                     "cube tile %s does not fit %s, which holds %" PRId64 " bytes: in %s it needs "
                     "%" PRId64 " for %s",
                     text.text, space_table[need.space].title, chip->buffer_bytes[need.space],
                     dtype_names[problem->dtype], need.bytes, need.what);
    return suggest(chip, problem, *tile, diag);
}
