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

static bool side_is_contiguous(const MatmulProblem *problem, int32_t dim)
{
    return dim == DIM_M ? problem->trans_a && !problem->a_is_nz
                        : !problem->trans_b && !problem->b_is_nz;
}

// The load of one block of A (along DIM_M) or B (along DIM_N).
static Instr block_load(const MatmulProblem *problem, int32_t dim, int64_t side, int64_t k)
{
    const bool by_side = side_is_contiguous(problem, dim);
    Instr load =
        move_of(SPACE_GM, SPACE_L1, problem->dtype, by_side ? k : side, by_side ? side : k);
    load.src[0] = in_gm(problem->dtype, problem->extent[by_side ? dim : DIM_K]);
    if (dim == DIM_M ? problem->a_is_nz : problem->b_is_nz) {
        load.extent[DIM_COL] *= load.extent[DIM_ROW];
        load.extent[DIM_ROW] = 1;
        load.dst = in_gm(problem->dtype, 0);
        load.dst.space = SPACE_L1;
    }
    return load;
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
    const int64_t latency = chip_start_cycles(chip, 1, 1) - chip_start_cycles(chip, 1, 0) +
                            chip_cross_core_cycles(chip) +
                            parts * chip->routes[ROUTE_GM_TO_UB].latency_cycles +
                            chip->routes[ROUTE_UB_TO_GM].latency_cycles;
    return 2 * bytes / chip_l2_bytes_per_cycle(chip) + (double)latency;
}

// The rows of tiles that would make those running at one time a square, which shares the most.
static int64_t square_rows(const Planner *planner, const CubeTile *tile)
{
    int64_t rows = 1;
    while (rows * rows * tile->l1[DIM_M] < planner->cores * tile->l1[DIM_N])
        rows++;
    return rows;
}

// The time to load one block of each operand while `cores` cores do the same. A core keeps only so
// many requests in flight, so whatever comes from HBM slows it by HBM's latency.
static double load_cycles(const Planner *planner, const int64_t block[DIM_COUNT], int64_t cores)
{
    const Chip *chip = planner->chip;
    const MatmulProblem *p = planner->problem;
    const int64_t down = ceil_div(p->extent[DIM_M], block[DIM_M]);
    const int64_t across = ceil_div(p->extent[DIM_N], block[DIM_N]);
    // A panel is in L2 for all but the first round of tiles that uses it.
    const double rounds = sqrt((double)ceil_div(down * across, planner->cores));
    double own_cycles = 0, bytes = 0;
    for (int32_t dim = DIM_M; dim <= DIM_N; dim += DIM_N - DIM_M) {
        const Instr load = block_load(p, dim, block[dim], block[DIM_K]);
        const double missed = 1 / fmin(rounds, (double)(dim == DIM_M ? across : down));
        own_cycles += busy(planner, load) *
                      (1 + missed * (double)chip_ns_to_cycles(chip, chip->hbm.latency_ns) /
                               (double)instr_latency_cycles(chip, &load));
        bytes += (double)(block[dim] * block[DIM_K] * dtype_bytes(p->dtype));
    }
    return fmax(own_cycles, bytes * (double)cores / chip_l2_bytes_per_cycle(chip));
}

// The time for one piece of each operand to reach the cube and be multiplied.
static double step_cycles(const Planner *planner, int64_t m, int64_t k, int64_t n)
{
    const DType dtype = planner->problem->dtype;
    Instr mmad = move_of(SPACE_L0A, SPACE_L0C, dtype, k, n);
    mmad.op = OP_MMAD;
    mmad.extent[DIM_M] = m;
    return fmax(busy(planner, mmad), busy(planner, move_of(SPACE_L1, SPACE_L0A, dtype, m, k)) +
                                         busy(planner, move_of(SPACE_L1, SPACE_L0B, dtype, k, n)));
}

// Of the second tile in a row, which shows whether tiles start on whole requests.
static double store_cycles(const Planner *planner, int64_t m, int64_t n, DType dtype)
{
    const MatmulProblem *p = planner->problem;
    Instr store = move_of(SPACE_L0C, SPACE_GM, dtype_accumulator(p->dtype), m, n);
    store.dst = in_gm(dtype, p->extent[DIM_N]);
    store.dst.address = n % p->extent[DIM_N] * dtype_bytes(dtype);
    return busy(planner, store);
}

static double estimate_cycles(const Planner *planner, const MatmulPlan *plan)
{
    const Chip *chip = planner->chip;
    const MatmulProblem *p = planner->problem;
    const int64_t part_k = min_i64(matmul_part_k(p, plan), p->extent[DIM_K]);
    const int64_t parts = ceil_div(p->extent[DIM_K], part_k);
    const int64_t m = min_i64(plan->tile.l1[DIM_M], p->extent[DIM_M]);
    const int64_t n = min_i64(plan->tile.l1[DIM_N], p->extent[DIM_N]);
    const int64_t m0 = min_i64(plan->tile.l0[DIM_M], m), n0 = min_i64(plan->tile.l0[DIM_N], n);
    const int64_t k0 = min_i64(plan->tile.l0[DIM_K], part_k);
    const int64_t k1 = min_i64(plan->tile.l1[DIM_K], part_k);
    const int64_t tiles = mul_saturating(p->batch * parts, ceil_div(p->extent[DIM_M], m) *
                                                               ceil_div(p->extent[DIM_N], n));
    const int64_t cores = min_i64(tiles, planner->cores);
    const double rounds = (double)ceil_div(tiles, cores);

    const double block = load_cycles(planner, (int64_t[]){m, k1, n}, cores);
    const double loads = block * (double)part_k / (double)k1;
    const double products = step_cycles(planner, m0, k0, n0) * (double)part_k / (double)k0 *
                            (double)(ceil_div(m, m0) * ceil_div(n, n0));
    const double store = store_cycles(planner, m, n, parts > 1 ? DTYPE_FP32 : p->out_dtype);
    // With one accumulator, the cube stands still while it is stored.
    const bool stores_overlap = 2 * accumulator_bytes(m, n) <= chip->buffer_bytes[SPACE_L0C];
    const double on_cores =
        rounds * fmax(fmax(loads, store), products + (stores_overlap ? 0 : store));
    const double on_hbm = (double)p->batch * (double)p->extent[DIM_K] *
                          (double)((p->extent[DIM_M] + p->extent[DIM_N]) * dtype_bytes(p->dtype)) /
                          chip_hbm_bytes_per_cycle(chip);
    // No unit hides another entirely, so near ties go to the tile that moves less.
    const double exposed = (fmin(on_cores, on_hbm) + rounds * loads) / 10;
    return (double)chip_start_cycles(chip, cores, 0) + block + fmax(on_cores, on_hbm) + exposed +
           store + (parts > 1 ? reduction_cycles(planner, parts) : 0);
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

// Bands about as tall as a square of running tiles is, and all of one height.
static int64_t choose_swizzle(const Planner *planner, const CubeTile *tile)
{
    const int64_t all_rows = ceil_div(planner->problem->extent[DIM_M], tile->l1[DIM_M]);
    return ceil_div(all_rows, ceil_div(all_rows, square_rows(planner, tile)));
}

// Where a side runs along an operand's rows in GM, a tile takes whole L2 lines, or an exact
// fraction of one, or the whole row: anything else makes most of its rows straddle two lines.
static bool keeps_to_lines(const Planner *planner, int32_t dim, int64_t side)
{
    const int64_t row_bytes = side * dtype_bytes(planner->problem->dtype);
    const int64_t line_bytes = planner->chip->l2.line_bytes;
    return !side_is_contiguous(planner->problem, dim) || side >= planner->problem->extent[dim] ||
           row_bytes % line_bytes == 0 || line_bytes % row_bytes == 0;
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
                if (keeps_to_lines(&planner, DIM_M, m) && keeps_to_lines(&planner, DIM_N, n))
                    try_splits(&planner, candidate, plan, &lowest);
            }
        }
    }
    if (!plan->swizzle)
        plan->swizzle = choose_swizzle(&planner, &plan->tile);
}
