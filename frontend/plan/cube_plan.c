// Chooses `auto` tiles, split K and swizzle: every tile that can be double-buffered is priced from
// the instructions' costs, and the quickest wins.
#include "frontend/plan/cube_plan.h"

#include "frontend/plan/cube_price.h"
#include "isa/cost/cost.h"

#include <math.h>

enum {
    MAX_TILE_SIDE = 512,
    MAX_AUTO_SPLIT = 16,
    // Longer rows of a block gain nothing, and delay the first mmad.
    BLOCK_ROW_BYTES = 512,
    // Rows that indices choose are a transfer each, so they gain up to this length.
    CHOSEN_ROW_BYTES = 2 * KIB,
    MIN_BLOCK_BYTES = 64 * KIB,
    MIN_CORE_BYTES = 16 * KIB,
};

static bool fits_twice(const CubeJob *job, const CubeTile *tile)
{
    CubeTile doubled = *tile;
    doubled.l0[DIM_K] *= 2;
    doubled.l1[DIM_K] *= 2;
    return cube_tile_fits(job->chip, job->problem, &doubled);
}

static bool chosen_rows_run_along_k(const MatmulProblem *p)
{
    return (p->a_is_indexed && !p->trans_a) || (p->b_is_indexed && p->trans_b);
}

// Cuts K into the fewest blocks that fit twice, down to rows of CHOSEN_ROW_BYTES.
static void lengthen_chosen_rows(const CubeJob *job, int64_t k, CubeTile *tile)
{
    CubeTile deeper = *tile;
    for (int64_t blocks = ceil_div(k * dtype_bytes(job->problem->dtype), CHOSEN_ROW_BYTES);
         blocks < ceil_div(k, tile->l1[DIM_K]); blocks += ceil_div(blocks, 4)) {
        deeper.l1[DIM_K] = round_up(ceil_div(k, blocks), tile->l0[DIM_K]);
        if (fits_twice(job, &deeper)) {
            *tile = deeper;
            return;
        }
    }
}

// Deepens a tile along K while two copies fit. Returns false if even the shallowest does not.
static bool deepen(const CubeJob *job, int64_t k, CubeTile *tile)
{
    const MatmulProblem *p = job->problem;
    const int64_t element_bytes = dtype_bytes(p->dtype);
    tile->l0[DIM_K] = tile->l1[DIM_K] = cube_tile_grain(p);
    if (!fits_twice(job, tile))
        return false;
    while (
        tile->l1[DIM_K] < k &&
        (tile->l1[DIM_K] * element_bytes < BLOCK_ROW_BYTES ||
         (tile->l1[DIM_M] + tile->l1[DIM_N]) * tile->l1[DIM_K] * element_bytes < MIN_BLOCK_BYTES)) {
        CubeTile deeper = *tile;
        deeper.l1[DIM_K] *= 2;
        if (!fits_twice(job, &deeper))
            break;
        *tile = deeper;
        deeper.l0[DIM_K] *= 2;
        if (fits_twice(job, &deeper))
            *tile = deeper;
    }
    if (chosen_rows_run_along_k(p))
        lengthen_chosen_rows(job, k, tile);
    return true;
}

// Like a vendor library, `auto` uses every core that it can give a fair load, without weighing what
// those add to the launch: in a larger kernel they have been started anyway. Only cores beyond
// that number add to the launch cost.
static double ranked_cycles(const CubeJob *job, const MatmulPlan *plan)
{
    const MatmulProblem *p = job->problem;
    const int64_t operand_bytes =
        mul_saturating(mul_saturating(p->batch, p->extent[DIM_K]),
                       (p->extent[DIM_M] + p->extent[DIM_N]) * dtype_bytes(p->dtype));
    const int64_t free_cores = min_i64(operand_bytes / MIN_CORE_BYTES, job->cores);
    const CubePrice price = cube_price(job, plan);
    return price.cycles + (double)chip_start_cycles(job->chip, max_i64(price.cores, free_cores), 0);
}

// Tries the plan with each number of parts that is allowed, keeping the best so far.
static void try_splits(const CubeJob *job, MatmulPlan plan, MatmulPlan *best, double *lowest)
{
    const MatmulProblem *p = job->problem;
    const bool choose_k = plan.tile.l0[DIM_K] == 0;
    const int64_t tiles =
        mul_saturating(p->batch, ceil_div(p->extent[DIM_M], plan.tile.l1[DIM_M]) *
                                     ceil_div(p->extent[DIM_N], plan.tile.l1[DIM_N]));
    // Splitting is for products that leave cores idle.
    const int64_t first = max_i64(plan.split_k, 1);
    const int64_t last = plan.split_k ? first : clamp_i64(job->cores / tiles, 1, MAX_AUTO_SPLIT);
    for (plan.split_k = first; plan.split_k <= last; plan.split_k++) {
        if (choose_k && !deepen(job, ceil_div(p->extent[DIM_K], plan.split_k), &plan.tile))
            return;
        if (plan.split_k > first && p->extent[DIM_K] < plan.split_k * plan.tile.l1[DIM_K])
            return;
        const double cycles = ranked_cycles(job, &plan);
        if (cycles < *lowest) {
            *lowest = cycles;
            *best = plan;
        }
    }
}

// Where a side runs along an operand's rows in GM, a tile takes whole L2 lines, or an exact
// fraction of one, or the whole row: anything else makes most of its rows straddle two lines.
static bool keeps_to_lines(const CubeJob *job, int32_t dim, int64_t side)
{
    const int64_t row_bytes = side * dtype_bytes(job->problem->dtype);
    const int64_t line_bytes = job->chip->l2.line_bytes;
    return !side_is_contiguous(job->problem, dim) || side >= job->problem->extent[dim] ||
           row_bytes % line_bytes == 0 || line_bytes % row_bytes == 0;
}

void matmul_plan_complete(const Chip *chip, const MatmulProblem *problem, int64_t cores,
                          MatmulPlan *plan)
{
    const CubeJob job = {chip, problem, cores};
    const MatmulPlan request = *plan;
    double lowest = INFINITY;
    if (request.tile.l0[DIM_M]) {
        try_splits(&job, request, plan, &lowest);
    } else {
        const int64_t grain = cube_tile_grain(problem);
        const int64_t m_grain = cube_tile_row_grain(problem);
        // The smallest tile stands if nothing can be double-buffered.
        plan->tile = (CubeTile){.l0 = {m_grain, grain, grain}, .l1 = {m_grain, grain, grain}};
        plan->split_k = max_i64(plan->split_k, 1);
        for (int64_t m = round_up(min_i64(problem->extent[DIM_M], MAX_TILE_SIDE), m_grain); m > 0;
             m -= m_grain) {
            for (int64_t n = round_up(min_i64(problem->extent[DIM_N], MAX_TILE_SIDE), grain); n > 0;
                 n -= grain) {
                MatmulPlan candidate = request;
                candidate.tile = (CubeTile){.l0 = {m, 0, n}, .l1 = {m, 0, n}};
                if (keeps_to_lines(&job, DIM_M, m) && keeps_to_lines(&job, DIM_N, n))
                    try_splits(&job, candidate, plan, &lowest);
            }
        }
    }
    plan->swizzle = cube_price(&job, plan).swizzle;
}
