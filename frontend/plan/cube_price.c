// Tiles run in rounds, one to a core. A round lasts as long as its slowest unit: the cube, a core's
// loads, L2 or HBM. Which that is depends on whether the round's panels of A and B are new to L2.
#include "frontend/plan/cube_price.h"

#include "isa/cost/cost.h"
#include "isa/cost/scalar.h"

#include <math.h>

// A panel is what one tile loads of one operand, all along a part of K.
typedef struct {
    double count; // A matrix has this many.
    double bytes;
    double hit_cycles;  // A core loads it from L2 in this time,
    double miss_cycles; // and from HBM in this, as it can have only so many requests out.
    double l2_cycles;   // The load takes up L2 for this long.
} Panel;

typedef struct {
    Panel a, b;
    double cores, rounds;
    double cube_cycles, store_cycles, store_l2_cycles; // These are for one tile.
} Rounds;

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

// Describes the load of one block of A (along DIM_M) or B (along DIM_N).
static Instr block_load(const MatmulProblem *problem, int32_t dim, int64_t side, int64_t k)
{
    const bool by_side = side_is_contiguous(problem, dim);
    Instr load =
        move_of(SPACE_GM, SPACE_L1, problem->dtype, by_side ? k : side, by_side ? side : k);
    load.src[0] = in_gm(problem->dtype, problem->extent[by_side ? dim : DIM_K]);
    if (dim == DIM_M ? problem->a_is_indexed : problem->b_is_indexed) {
        load.op = OP_INDEXED_MOVE;
        load.src[1] = in_gm(DTYPE_INT32, 1);
    } else if (dim == DIM_M ? problem->a_is_nz : problem->b_is_nz) {
        load.extent[DIM_COL] *= load.extent[DIM_ROW];
        load.extent[DIM_ROW] = 1;
        load.dst = in_gm(problem->dtype, 0);
        load.dst.space = SPACE_L1;
    }
    return load;
}

static double busy(const CubeJob *job, Instr instr)
{
    const int64_t issue_cycles =
        instr.op == OP_INDEXED_MOVE ? scalar_busy_cycles(job->chip, &instr) : 0;
    return (double)max_i64(instr_busy_cycles(job->chip, &instr), issue_cycles);
}

// Summing the parts of a split K takes another stage, on the vector cores.
static double reduction_cycles(const CubeJob *job, int64_t parts)
{
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const double bytes = (double)p->batch * (double)p->extent[DIM_M] * (double)p->extent[DIM_N] *
                         (double)(parts * dtype_bytes(DTYPE_FP32));
    const int64_t latency = chip_start_cycles(chip, 1, 1) - chip_start_cycles(chip, job->cores, 0) +
                            chip_cross_core_cycles(chip) +
                            parts * chip->routes[ROUTE_GM_TO_UB].latency_cycles +
                            chip->routes[ROUTE_UB_TO_GM].latency_cycles;
    return 2 * bytes / chip_l2_bytes_per_cycle(chip) + (double)latency;
}

// One piece of each operand takes this long to reach the cube and be multiplied.
static double step_cycles(const CubeJob *job, int64_t m, int64_t k, int64_t n)
{
    const DType dtype = job->problem->dtype;
    Instr mmad = move_of(SPACE_L0A, SPACE_L0C, dtype, k, n);
    mmad.op = OP_MMAD;
    mmad.extent[DIM_M] = m;
    return fmax(busy(job, mmad), busy(job, move_of(SPACE_L1, SPACE_L0A, dtype, m, k)) +
                                     busy(job, move_of(SPACE_L1, SPACE_L0B, dtype, k, n)));
}

// Describes the store of a row's second tile: unlike the first, it may start in mid-request.
static Instr tile_store(const CubeJob *job, int64_t m, int64_t n, DType dtype)
{
    const MatmulProblem *p = job->problem;
    Instr store = move_of(SPACE_L0C, SPACE_GM, dtype_accumulator(p->dtype), m, n);
    store.dst = in_gm(dtype, p->extent[DIM_N]);
    store.dst.address = n % p->extent[DIM_N] * dtype_bytes(dtype);
    return store;
}

static Panel panel_of(const CubeJob *job, int32_t dim, int64_t side, int64_t block_k, int64_t k)
{
    const Chip *chip = job->chip;
    Instr load = block_load(job->problem, dim, side, block_k);
    if (!side_is_contiguous(job->problem, dim)) // the second part of K may start inside a line
        load.src[0].address = k % job->problem->extent[DIM_K] * dtype_bytes(load.dst.dtype);
    const double blocks = (double)k / (double)block_k;
    const double hit_cycles = blocks * busy(job, load);
    const double miss_ns = chip->hbm.latency_ns + chip->hbm.load_latency_ns / 2;
    const double hit_latency = (double)max_i64(instr_latency_cycles(chip, &load), 1);
    return (Panel){
        .count = (double)ceil_div(job->problem->extent[dim], side),
        .bytes = (double)(side * k * dtype_bytes(job->problem->dtype)),
        .hit_cycles = hit_cycles,
        .miss_cycles = hit_cycles * (1 + (double)chip_ns_to_cycles(chip, miss_ns) / hit_latency),
        .l2_cycles = blocks * move_l2_cycles(chip, &load),
    };
}

// `sharers` of A's and of B's panels run at the same time; 0 stands for a panel that L2 holds.
static double round_cycles(const Chip *chip, const Rounds *r, double a_sharers, double b_sharers)
{
    const double own = (a_sharers > 0 ? r->a.miss_cycles : r->a.hit_cycles) +
                       (b_sharers > 0 ? r->b.miss_cycles : r->b.hit_cycles);
    const double fetched_bytes =
        (a_sharers > 0 ? r->a.bytes / a_sharers : 0) + (b_sharers > 0 ? r->b.bytes / b_sharers : 0);
    const double on_hbm = r->cores * fetched_bytes / chip_hbm_bytes_per_cycle(chip);
    const double loads =
        fmax(own, r->cores * (r->a.l2_cycles + r->b.l2_cycles + r->store_l2_cycles));
    const double on_cores = fmax(fmax(loads, r->store_cycles), r->cube_cycles);
    // HBM slows as it nears its limit, and other near ties go to the plan that moves less.
    const double longer = fmax(on_cores, on_hbm), shorter = fmin(on_cores, on_hbm);
    return longer + shorter * shorter / longer / 3 + (on_hbm + loads) / 20;
}

// Tiles go in stripes of `swizzle` rows, column by column. A stripe's panels of A are new in its
// first round, and those of B in the first stripe; either is new every time if L2 cannot keep it.
static double ordered_cycles(const Chip *chip, const Rounds *r, double swizzle)
{
    const double a_sharers = fmin(r->b.count, fmax(1, r->cores / swizzle));
    const double b_sharers = fmin(r->a.count, r->cores / a_sharers);
    const double stripe_bytes = fmax(swizzle, b_sharers) * r->a.bytes;
    const double kept_bytes = 0.8 * (double)chip->l2_bytes; // results pass through L2 as well
    const bool keeps_a = stripe_bytes + a_sharers * r->b.bytes <= kept_bytes;
    const bool keeps_b = stripe_bytes + r->b.count * r->b.bytes <= kept_bytes;
    const double new_a = keeps_a ? a_sharers / r->b.count : 1;
    const double new_b = fmin(1, b_sharers / (keeps_b ? r->a.count : swizzle));
    return r->rounds * (new_a * new_b * round_cycles(chip, r, a_sharers, b_sharers) +
                        new_a * (1 - new_b) * round_cycles(chip, r, a_sharers, 0) +
                        (1 - new_a) * new_b * round_cycles(chip, r, 0, b_sharers) +
                        (1 - new_a) * (1 - new_b) * round_cycles(chip, r, 0, 0));
}

// Tries stripes of growing height, each evened out over the rows.
static CubePrice best_order(const Chip *chip, const Rounds *r, int64_t stated_swizzle)
{
    const int64_t rows = (int64_t)r->a.count;
    if (stated_swizzle)
        return (CubePrice){ordered_cycles(chip, r, (double)min_i64(stated_swizzle, rows)),
                           .swizzle = stated_swizzle};
    CubePrice best = {.cycles = INFINITY};
    for (int64_t most = 1; most < 2 * rows; most += ceil_div(most, 2)) {
        const int64_t swizzle = ceil_div(rows, ceil_div(rows, most));
        const double cycles = ordered_cycles(chip, r, (double)swizzle);
        if (cycles < best.cycles)
            best = (CubePrice){cycles, .swizzle = swizzle};
    }
    return best;
}

CubePrice cube_price(const CubeJob *job, const MatmulPlan *plan)
{
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const int64_t part_k = min_i64(matmul_part_k(p, plan), p->extent[DIM_K]);
    const int64_t parts = ceil_div(p->extent[DIM_K], part_k);
    const int64_t m = min_i64(plan->tile.l1[DIM_M], p->extent[DIM_M]);
    const int64_t n = min_i64(plan->tile.l1[DIM_N], p->extent[DIM_N]);
    const int64_t m0 = min_i64(plan->tile.l0[DIM_M], m), n0 = min_i64(plan->tile.l0[DIM_N], n);
    const int64_t k0 = min_i64(plan->tile.l0[DIM_K], part_k);
    const int64_t k1 = min_i64(plan->tile.l1[DIM_K], part_k);
    const int64_t tiles = mul_saturating(p->batch * parts, ceil_div(p->extent[DIM_M], m) *
                                                               ceil_div(p->extent[DIM_N], n));
    const int64_t cores = min_i64(tiles, job->cores);
    const Instr store = tile_store(job, m, n, parts > 1 ? DTYPE_FP32 : p->out_dtype);
    Rounds rounds = {
        .a = panel_of(job, DIM_M, m, k1, part_k),
        .b = panel_of(job, DIM_N, n, k1, part_k),
        .cores = (double)cores,
        .rounds = (double)ceil_div(tiles, cores),
        .cube_cycles = step_cycles(job, m0, k0, n0) * (double)part_k / (double)k0 *
                       (double)(ceil_div(m, m0) * ceil_div(n, n0)),
        .store_cycles = busy(job, store),
        .store_l2_cycles = move_l2_cycles(chip, &store),
    };
    // With one accumulator, the cube stands still while it is stored.
    if (2 * accumulator_bytes(m, n) > chip->buffer_bytes[SPACE_L0C])
        rounds.cube_cycles += rounds.store_cycles;

    CubePrice price = best_order(chip, &rounds, plan->swizzle);
    const double first_block =
        (rounds.a.miss_cycles + rounds.b.miss_cycles) * (double)k1 / (double)part_k;
    // Cores that start on the same lines take turns at them, and so fall into step.
    const double turns = (fmin(rounds.cores, fmax(rounds.a.count, rounds.b.count)) - 1) *
                         (double)chip->l2.same_line_cycles;
    price.cycles +=
        turns + first_block + rounds.store_cycles + (parts > 1 ? reduction_cycles(job, parts) : 0);
    price.cores = cores;
    return price;
}

// A buffer with no room for a second copy makes its pipes take turns. Near ties go to the tile with
// fewer instructions.
static double buffering_factor(const CubeJob *job, const CubeTile *tile)
{
    CubeTile twice_in_l1 = *tile, twice_in_l0 = *tile;
    twice_in_l1.l1[DIM_K] *= 2;
    twice_in_l0.l1[DIM_K] = twice_in_l0.l0[DIM_K] *= 2;
    return (cube_tile_fits(job->chip, job->problem, &twice_in_l1) ? 1 : 1.3) *
           (cube_tile_fits(job->chip, job->problem, &twice_in_l0) ? 1 : 1.1) *
           (cube_block_is_cut(tile) ? 1.01 : 1) * (1 + 0.5 / (double)tile->l0[DIM_K]);
}

double cube_plan_cycles(const CubeJob *job, const MatmulPlan *plan)
{
    const CubePrice price = cube_price(job, plan);
    return ((double)chip_start_cycles(job->chip, price.cores, 0) + price.cycles) *
           buffering_factor(job, &plan->tile);
}
