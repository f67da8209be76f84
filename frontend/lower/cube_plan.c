// Chooses `auto` tiles, split K and swizzle: every tile that can be double-buffered is priced from
// the instructions' costs, and the quickest wins.
#include "frontend/lower/cube_tile.h"

#include "isa/cost.h"

#include <math.h>

enum {
    MAX_TILE_SIDE = 512,
    MAX_AUTO_SPLIT = 16,
    // Longer rows of a block gain nothing, and delay the first mmad.
    BLOCK_ROW_BYTES = 512,
    MIN_BLOCK_BYTES = 64 * KIB,
};

typedef struct {
    const Chip *chip;
    const MatmulProblem *problem;
    int64_t cores;
} Planner;

int64_t matmul_part_k(const MatmulProblem *problem, const MatmulPlan *plan)
{
    const int64_t share = ceil_div(problem->extent[DIM_K], plan->split_k);
    const int64_t step = plan->tile.l0[DIM_K];
    return round_up(share, share >= step ? step : cube_tile_grain(problem));
}

static Instr move_of(Space from, Space to, DType dtype, int64_t rows, int64_t cols)
{
    const Operand nz = {
        .stride_bytes = {0, BLOCK_BYTES, round_up(rows, FRACTAL_ROWS) * BLOCK_BYTES},
        .dtype = dtype,
        .nz = true};
    Instr move = {.op = OP_MOVE, .extent = {1, rows, cols}, .dst = nz, .src = {nz}};
    move.src[0].space = from;
    move.dst.space = to;
    return move;
}

static Operand in_gm(DType dtype, int64_t row_length)
{
    return (Operand){.stride_bytes = {0, row_length * dtype_bytes(dtype), dtype_bytes(dtype)},
                     .space = SPACE_GM,
                     .dtype = dtype};
}

// The load of one block of A (along DIM_M) or B (along DIM_N).
static Instr block_load(const MatmulProblem *problem, int32_t dim, int64_t side, int64_t k)
{
    const bool k_is_last = dim == DIM_M ? !problem->trans_a : problem->trans_b;
    Instr load =
        move_of(SPACE_GM, SPACE_L1, problem->dtype, k_is_last ? side : k, k_is_last ? k : side);
    if (dim == DIM_M ? problem->a_is_nz : problem->b_is_nz) {
        load.extent[DIM_COL] *= load.extent[DIM_ROW];
        load.extent[DIM_ROW] = 1;
        load.dst = in_gm(problem->dtype, 0);
        load.dst.space = SPACE_L1;
    }
    load.src[0] = in_gm(problem->dtype, problem->extent[k_is_last ? DIM_K : dim]);
    return load;
}

// Rows that end inside an L2 line make two cores ask for it.
static double requested_bytes(const Chip *chip, const Instr *load)
{
    const int64_t row_bytes = load->extent[DIM_COL] * dtype_bytes(load->dst.dtype);
    const int64_t line_bytes = chip->l2.line_bytes;
    if (row_bytes == load->src[0].stride_bytes[DIM_ROW] || row_bytes % line_bytes == 0)
        return (double)(load->extent[DIM_ROW] * row_bytes);
    const int64_t straddle = line_bytes % row_bytes == 0 ? 0 : chip->dma.min_request_bytes;
    return (double)(load->extent[DIM_ROW] *
                    (round_up(row_bytes, chip->dma.min_request_bytes) + straddle));
}

static double busy(const Planner *planner, Instr instr)
{
    return (double)instr_busy_cycles(planner->chip, &instr);
}

// Summing the parts of a split K takes another stage, on the vector cores.
static double reduction_cycles(const Planner *planner, int64_t parts)
{
    const Chip *chip = planner->chip;
    const MatmulProblem *p = planner->problem;
    const double bytes = (double)p->batch * (double)p->extent[DIM_M] * (double)p->extent[DIM_N] *
                         (double)(parts * dtype_bytes(DTYPE_FP32));
    const int64_t latency = chip_core_start_cycles(chip, CORE_CUBE, 0, true) -
                            chip_core_start_cycles(chip, CORE_CUBE, 0, false) +
                            chip_cross_core_cycles(chip) +
                            parts * chip->routes[ROUTE_GM_TO_UB].latency_cycles +
                            chip->routes[ROUTE_UB_TO_GM].latency_cycles;
    return 2 * bytes / chip_l2_bytes_per_cycle(chip) + (double)latency;
}

static double estimate_cycles(const Planner *planner, const MatmulPlan *plan)
{
    const Chip *chip = planner->chip;
    const MatmulProblem *p = planner->problem;
    const int64_t part_k = min_i64(matmul_part_k(p, plan), p->extent[DIM_K]);
    const int64_t parts = ceil_div(p->extent[DIM_K], part_k);
    const int64_t m = min_i64(plan->tile.l1[DIM_M], p->extent[DIM_M]);
    const int64_t n = min_i64(plan->tile.l1[DIM_N], p->extent[DIM_N]);
    const int64_t k0 = min_i64(plan->tile.l0[DIM_K], part_k),
                  k1 = min_i64(plan->tile.l1[DIM_K], part_k);
    const double steps = (double)part_k / (double)k0, blocks = (double)part_k / (double)k1;

    Instr mmad = move_of(SPACE_L0A, SPACE_L0C, p->dtype, k0, n);
    mmad.op = OP_MMAD;
    mmad.extent[DIM_M] = m;
    const double step_cycles =
        fmax(busy(planner, mmad), busy(planner, move_of(SPACE_L1, SPACE_L0A, p->dtype, m, k0)) +
                                      busy(planner, move_of(SPACE_L1, SPACE_L0B, p->dtype, k0, n)));
    const Instr load_a = block_load(p, DIM_M, m, k1), load_b = block_load(p, DIM_N, n, k1);
    Instr store = move_of(SPACE_L0C, SPACE_GM, dtype_accumulator(p->dtype), m, n);
    store.dst = in_gm(parts > 1 ? DTYPE_FP32 : p->out_dtype, p->extent[DIM_N]);
    const double store_cycles = busy(planner, store);

    const int64_t tiles = mul_saturating(p->batch * parts, ceil_div(p->extent[DIM_M], m) *
                                                               ceil_div(p->extent[DIM_N], n));
    const int64_t cores = min_i64(tiles, planner->cores);
    const double block_bytes = requested_bytes(chip, &load_a) + requested_bytes(chip, &load_b);
    const double load_cycles = fmax(busy(planner, load_a) + busy(planner, load_b),
                                    block_bytes * (double)cores / chip_l2_bytes_per_cycle(chip));
    // With one accumulator, the cube stands still while it is stored.
    const bool stores_overlap = 2 * accumulator_bytes(m, n) <= chip->buffer_bytes[SPACE_L0C];
    const double tile_cycles = fmax(fmax(blocks * load_cycles, store_cycles),
                                    steps * step_cycles + (stores_overlap ? 0 : store_cycles));
    const double core_cycles = (double)ceil_div(tiles, cores) * tile_cycles;

    // Operands are read from HBM at least once, and a core alone cannot draw its whole rate.
    const double input_bytes = (double)p->batch * (double)p->extent[DIM_K] *
                               (double)(p->extent[DIM_M] + p->extent[DIM_N]) *
                               (double)dtype_bytes(p->dtype);
    const double hbm_cycles = input_bytes / chip_hbm_bytes_per_cycle(chip);
    // Neither hides the other entirely, and near ties should go to the tile that loads less.
    const double overlap_loss =
        (fmin(core_cycles, hbm_cycles) + (double)ceil_div(tiles, cores) * blocks * load_cycles) /
        10;
    return (double)chip_core_start_cycles(chip, CORE_CUBE, cores - 1, false) + load_cycles +
           fmax(core_cycles, hbm_cycles) + overlap_loss + store_cycles +
           (parts > 1 ? reduction_cycles(planner, parts) : 0);
}

double matmul_plan_cycles(const Chip *chip, const MatmulProblem *problem, int64_t cores,
                          const MatmulPlan *plan)
{
    return estimate_cycles(&(Planner){chip, problem, cores}, plan);
}

static bool fits_twice(const Planner *planner, const CubeTile *tile)
{
    CubeTile doubled = *tile;
    doubled.l0[DIM_K] *= 2;
    doubled.l1[DIM_K] *= 2;
    return cube_tile_fits(planner->chip, planner->problem, &doubled);
}

// Deepens a tile along K while two copies fit. False if even the shallowest does not.
static bool deepen(const Planner *planner, int64_t k, CubeTile *tile)
{
    const MatmulProblem *p = planner->problem;
    const int64_t element_bytes = dtype_bytes(p->dtype);
    tile->l0[DIM_K] = tile->l1[DIM_K] = cube_tile_grain(p);
    if (!fits_twice(planner, tile))
        return false;
    while (
        tile->l1[DIM_K] < k &&
        (tile->l1[DIM_K] * element_bytes < BLOCK_ROW_BYTES ||
         (tile->l1[DIM_M] + tile->l1[DIM_N]) * tile->l1[DIM_K] * element_bytes < MIN_BLOCK_BYTES)) {
        CubeTile deeper = *tile;
        deeper.l1[DIM_K] *= 2;
        if (!fits_twice(planner, &deeper))
            break;
        *tile = deeper;
        deeper.l0[DIM_K] *= 2;
        if (fits_twice(planner, &deeper))
            *tile = deeper;
    }
    return true;
}

// Tries the plan with each number of parts that is allowed, keeping the best so far.
static void try_splits(const Planner *planner, MatmulPlan plan, MatmulPlan *best, double *lowest)
{
    const MatmulProblem *p = planner->problem;
    const bool choose_k = plan.tile.l0[DIM_K] == 0;
    const int64_t tiles =
        mul_saturating(p->batch, ceil_div(p->extent[DIM_M], plan.tile.l1[DIM_M]) *
                                     ceil_div(p->extent[DIM_N], plan.tile.l1[DIM_N]));
    // Splitting is for products that leave cores idle.
    const int64_t first = max_i64(plan.split_k, 1);
    const int64_t last =
        plan.split_k ? first : clamp_i64(planner->cores / tiles, 1, MAX_AUTO_SPLIT);
    for (plan.split_k = first; plan.split_k <= last; plan.split_k++) {
        if (choose_k && !deepen(planner, ceil_div(p->extent[DIM_K], plan.split_k), &plan.tile))
            return;
        if (plan.split_k > first && p->extent[DIM_K] < plan.split_k * plan.tile.l1[DIM_K])
            return;
        const double cycles = estimate_cycles(planner, &plan);
        if (cycles < *lowest) {
            *lowest = cycles;
            *best = plan;
        }
    }
}

// Tiles that run at the same time should form a square, which shares the most. If the operands
// outgrow L2, a taller band reads B from HBM fewer times, as long as its own rows of A stay.
static int64_t choose_swizzle(const Planner *planner, const MatmulPlan *plan)
{
    const MatmulProblem *p = planner->problem;
    const int64_t m = plan->tile.l1[DIM_M], n = plan->tile.l1[DIM_N];
    const int64_t line_of_k_bytes = matmul_part_k(p, plan) * dtype_bytes(p->dtype);
    const int64_t l2_share_bytes = planner->chip->l2_bytes / 3;
    int64_t rows = 1;
    while (rows * rows * m < planner->cores * n)
        rows++;
    if (mul_saturating(p->extent[DIM_N], line_of_k_bytes) > l2_share_bytes)
        rows = max_i64(rows, l2_share_bytes / m / line_of_k_bytes);
    const int64_t all_rows = ceil_div(p->extent[DIM_M], m);
    return ceil_div(all_rows, ceil_div(all_rows, rows));
}

void matmul_plan_complete(const Chip *chip, const MatmulProblem *problem, int64_t cores,
                          MatmulPlan *plan)
{
    const Planner planner = {chip, problem, cores};
    const MatmulPlan request = *plan;
    double lowest = INFINITY;
    if (request.tile.l0[DIM_M]) {
        try_splits(&planner, request, plan, &lowest);
    } else {
        const int64_t grain = cube_tile_grain(problem);
        const int64_t m_grain = problem->trans_a ? grain : FRACTAL_ROWS;
        // The smallest tile stands if nothing can be double-buffered.
        plan->tile = (CubeTile){{m_grain, grain, grain}, {m_grain, grain, grain}};
        plan->split_k = max_i64(plan->split_k, 1);
        for (int64_t m = round_up(min_i64(problem->extent[DIM_M], MAX_TILE_SIDE), m_grain); m > 0;
             m -= m_grain) {
            for (int64_t n = round_up(min_i64(problem->extent[DIM_N], MAX_TILE_SIDE), grain); n > 0;
                 n -= grain) {
                MatmulPlan candidate = request;
                candidate.tile = (CubeTile){{m, 0, n}, {m, 0, n}};
                try_splits(&planner, candidate, plan, &lowest);
            }
        }
    }
    if (!plan->swizzle)
        plan->swizzle = choose_swizzle(&planner, plan);
}
