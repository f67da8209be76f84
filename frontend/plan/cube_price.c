// This file works out what rounds of tasks a plan makes, and adds what comes before and after them.
#include "frontend/plan/cube_price.h"

#include "frontend/plan/cube_rounds.h"
#include "isa/cost/cost.h"

#include <math.h>

// A load or a step comes with its flags.
enum { INSTRS_PER_BLOCK = 6, INSTRS_PER_STEP = 7, INSTRS_PER_TILE = 5 };

// The plan's extents, cut to those of the product.
typedef struct {
    int64_t l0[DIM_COUNT], l1[DIM_COUNT];
    int64_t part_k, parts;
    int64_t along[OPERANDS]; // So many tiles lie along m, and along n.
    double matrices;         // Each part of K of each peer's batch counts.
} Cut;

static Cut cut_of(const CubeJob *job, const MatmulPlan *plan)
{
    const MatmulProblem *p = job->problem;
    Cut cut = {.part_k = min_i64(matmul_part_k(p, plan), p->extent[DIM_K])};
    for (int32_t dim = 0; dim < DIM_COUNT; dim++) {
        cut.l1[dim] = min_i64(plan->tile.l1[dim], dim == DIM_K ? cut.part_k : p->extent[dim]);
        cut.l0[dim] = min_i64(plan->tile.l0[dim], cut.l1[dim]);
    }
    cut.parts = ceil_div(p->extent[DIM_K], cut.part_k);
    cut.along[A] = ceil_div(p->extent[DIM_M], cut.l1[DIM_M]);
    cut.along[B] = ceil_div(p->extent[DIM_N], cut.l1[DIM_N]);
    cut.matrices = (double)p->batch * (double)job->peers * (double)cut.parts;
    return cut;
}

// Sets the cube's side of the work, and what the buffers allow.
static void price_multiplying(Rounds *rounds, const Cut *cut, double live_tiles)
{
    const CubeJob *job = rounds->job;
    const Chip *chip = job->chip;
    const DType dtype = job->problem->dtype;
    const int64_t *l0 = cut->l0, *l1 = cut->l1, *capacity = chip->buffer_bytes;
    const int64_t steps_along_k = ceil_div(cut->part_k, l0[DIM_K]);
    const CubeStep step = cube_step_of(job, l0[DIM_M], l0[DIM_K], l0[DIM_N]);
    const bool doubles_l0 =
        2 * nz_matrix_bytes(l0[DIM_M], l0[DIM_K], dtype) <= capacity[SPACE_L0A] &&
        2 * nz_matrix_bytes(l0[DIM_K], l0[DIM_N], dtype) <= capacity[SPACE_L0B];
    const double lap =
        (step.move_cycles + step.mmad_cycles + step.latency_cycles) / (doubles_l0 ? 2 : 1);
    const double pieces = (double)(ceil_div(l1[DIM_M], l0[DIM_M]) * ceil_div(l1[DIM_N], l0[DIM_N]));
    const double full_steps = (double)round_up(cut->part_k, cube_tile_grain(job->problem)) /
                              (double)round_up(l0[DIM_K], cube_tile_grain(job->problem));
    const double steps = pieces * (double)steps_along_k;
    const double ops = 3 * steps + OPERANDS * rounds->blocks + pieces;
    const CodePrice code = code_price(chip, job->conditions, CORE_CUBE);
    const double issue_cycles =
        (steps * INSTRS_PER_STEP + rounds->blocks * INSTRS_PER_BLOCK + INSTRS_PER_TILE) *
            (double)chip->issue_cycles +
        (job->conditions.is_dispatched ? 0 : steps * (double)chip->cube.control_cycles) +
        ops * code.op_cycles +
        fetch_price(&code, rounds->count, ops * rounds->tiles) / (rounds->count * rounds->tiles);
    rounds->multiply_cycles =
        fmax(pieces * full_steps * fmax(fmax(step.move_cycles, step.mmad_cycles), lap),
             issue_cycles) /
        rounds->blocks;

    // With no second accumulator, the cube stands still while one is stored. Under `static`, the
    // unit flag lets FixPipe follow the last mmad closely, and the next follow FixPipe.
    const double live_bytes = (double)accumulator_bytes(l0[DIM_M], l0[DIM_N]) *
                              (cut->part_k > l1[DIM_K] ? pieces * live_tiles : 1);
    const double hidden =
        job->conditions.is_dispatched ? 0 : 2 * step.mmad_cycles + rounds->store.latency_cycles;
    if (2 * live_bytes > (double)capacity[SPACE_L0C])
        rounds->pause_cycles =
            fmax(0, rounds->store.cycles + rounds->store.latency_cycles - hidden);
}

static double cold_share(const CubeJob *job, bool is_computed, double all_bytes)
{
    if (is_computed && all_bytes < (double)job->chip->l2_bytes)
        return 0;
    return 1 - warm_share(job->chip, job->conditions, all_bytes);
}

// Merges tiles as `cube_l1_reuse` does: on the side where that saves more bytes. A panel that fits
// L1 stays there. Otherwise the tiles go through K in step, as far as L0C has room for them.
// Returns how many tiles are then under way at once.
static double merge_tiles(Rounds *rounds, const Cut *cut, int64_t reuse)
{
    const int64_t *capacity = rounds->job->chip->buffer_bytes;
    const int64_t room = capacity[SPACE_L0C] / accumulator_bytes(cut->l1[DIM_M], cut->l1[DIM_N]);
    double most_saved = 0, live_tiles = 1;
    int32_t shared = OPERANDS;
    for (int32_t side = 0; side < OPERANDS && reuse > 1; side++) {
        const double bytes = rounds->panel[side].block.bytes;
        const bool stays = rounds->blocks == 1 ||
                           ceil(rounds->blocks) * bytes + 2 * rounds->panel[1 - side].block.bytes <=
                               (double)capacity[SPACE_L1];
        const int64_t tiles =
            min_i64(stays ? reuse : clamp_i64(room, 1, reuse), cut->along[1 - side]);
        const double saved = bytes * (1 - 1 / (double)tiles);
        if (saved > most_saved) {
            most_saved = saved;
            shared = side;
            rounds->tiles = (double)tiles;
            rounds->resident = stays ? side : OPERANDS;
            live_tiles = stays ? 1 : rounds->tiles;
        }
    }
    if (shared != OPERANDS) {
        Panel *streamed = &rounds->panel[1 - shared];
        streamed->count = ceil(streamed->count / rounds->tiles);
        streamed->blocks *= rounds->tiles;
    }
    return live_tiles;
}

// Tasks at the edges are shorter, and the cores that get them soon take another.
static void share_out(Rounds *rounds, const Cut *cut, int64_t nbuffer)
{
    const MatmulProblem *p = rounds->job->problem;
    const double cores = (double)rounds->job->cores;
    double tasks = cut->matrices, whole_tasks = cut->matrices, load = cut->matrices;
    for (int32_t i = 0; i < OPERANDS; i++) {
        const int32_t dim = i == A ? DIM_M : DIM_N;
        const double count = rounds->panel[i].count,
                     tiles = rounds->panel[i].blocks / rounds->blocks;
        // A narrower tile saves only half as much, since it loads the other panel whole.
        const double along =
            ((double)p->extent[dim] / (double)cut->l1[dim] + (double)cut->along[i]) / 2;
        const double panels = count > 1 ? along / tiles : 1;
        tasks *= count;
        whole_tasks *= floor(panels + 1e-9);
        load *= panels;
    }
    const double most = ceil(tasks / cores), mean = load / tasks;
    rounds->count = fmax(ceil(whole_tasks / cores), most * mean + (1 - mean) * fmin(most, 2) / 2);
    rounds->chain = fmin((double)max_i64(nbuffer, 1), tasks);
    if (rounds->chain > 1)
        rounds->count = ceil(ceil(tasks / rounds->chain) / cores) * rounds->chain * (1 + mean) / 2;
    rounds->cores = fmax(1, fmin(load / rounds->count, cores));
}

static Rounds rounds_of(const CubeJob *job, const MatmulPlan *plan, const Cut *cut)
{
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const int64_t *l1 = cut->l1;
    const DType stored = cut->parts > 1 ? DTYPE_FP32 : p->out_dtype;
    const double m = (double)p->extent[DIM_M], n = (double)p->extent[DIM_N];
    const double all_bytes =
        cut->matrices * ((m + n) * (double)(cut->part_k * dtype_bytes(p->dtype)) +
                         m * n * (double)dtype_bytes(stored));
    Rounds rounds = {
        .job = job,
        .tiles = 1,
        // A row that an index chooses costs about as much whatever its length.
        .blocks = p->a_is_indexed || p->b_is_indexed ? (double)ceil_div(cut->part_k, l1[DIM_K])
                                                     : (double)cut->part_k / (double)l1[DIM_K],
        .resident = OPERANDS,
        .store = tile_store_of(job, l1[DIM_M], l1[DIM_N], stored),
        .write_back_cycles = (double)(l1[DIM_M] * l1[DIM_N] * dtype_bytes(stored)) *
                             write_back_price(chip, job->conditions, all_bytes),
    };
    for (int32_t i = 0; i < OPERANDS; i++)
        rounds.panel[i] = (Panel){
            .block = block_load_of(job, i == A ? DIM_M : DIM_N, l1[i == A ? DIM_M : DIM_N],
                                   l1[DIM_K], cut->part_k),
            .count = (double)cut->along[i],
            .blocks = rounds.blocks,
            .cold_share = cold_share(job, i == A ? p->a_is_computed : p->b_is_computed, all_bytes),
        };
    const double block_bytes = rounds.panel[A].block.bytes + rounds.panel[B].block.bytes;
    rounds.l1_copies = 2 * block_bytes <= (double)chip->buffer_bytes[SPACE_L1] ? 2 : 1;
    const double live_tiles = merge_tiles(&rounds, cut, plan->l1_reuse);
    share_out(&rounds, cut, plan->nbuffer);
    price_multiplying(&rounds, cut, live_tiles);
    // Each task starts in L1's first buffer, or in the other half if it needs only one.
    rounds.stumbles = rounds.blocks > 1 &&
                      (int64_t)(ceil(rounds.blocks) * rounds.tiles * rounds.chain) % 2 == 1 &&
                      4 * block_bytes > (double)chip->buffer_bytes[SPACE_L1];
    return rounds;
}

// Summing the parts of a split K takes another stage, on the vector cores.
static double summing_cycles(const CubeJob *job, const Cut *cut)
{
    if (cut->parts == 1)
        return 0;
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const double bytes = cut->matrices * (double)p->extent[DIM_M] * (double)p->extent[DIM_N] *
                         (double)dtype_bytes(DTYPE_FP32);
    const int64_t handoff_cycles =
        job->conditions.is_dispatched
            ? chip_ns_to_cycles(chip, chip->runtime.resolve_ns + chip->runtime.dispatch_ns)
            : chip_cross_core_cycles(chip);
    const int64_t latency_cycles = cut->parts * chip->routes[ROUTE_GM_TO_UB].latency_cycles +
                                   chip->routes[ROUTE_UB_TO_GM].latency_cycles;
    // The parts are stored one after another, so the first are evicted unless L2 holds them all.
    const double evicted_bytes = fmin(bytes, fmax(0, 2 * bytes - (double)chip->l2_bytes));
    return 1.5 * bytes / chip_l2_bytes_per_cycle(chip) +
           2 * evicted_bytes / chip_hbm_bytes_per_cycle(chip) +
           (double)(handoff_cycles + latency_cycles);
}

static double starting_cycles(const CubeJob *job, const Cut *cut, double tasks)
{
    return start_price(job->chip, job->conditions, (int64_t)fmin(tasks, (double)job->cores),
                       cut->parts > 1);
}

static double price(const CubeJob *job, MatmulPlan *plan, bool is_rough)
{
    const Cut cut = cut_of(job, plan);
    const Rounds rounds = rounds_of(job, plan, &cut);
    const double tasks =
        ceil(cut.matrices * rounds.panel[A].count * rounds.panel[B].count / rounds.chain);
    // Where tasks do not overlap, each fills and drains its pipes.
    const double filling = (rounds_filling_cycles(&rounds) +
                            code_price(job->chip, job->conditions, CORE_CUBE).task_cycles) *
                           (job->conditions.is_dispatched ? ceil(rounds.count / rounds.chain) : 1);
    const double running = is_rough && !plan->swizzle
                               ? rounds_in_usual_order(&rounds)
                               : rounds_in_best_order(&rounds, cut.along[A], plan);
    return starting_cycles(job, &cut, tasks) + summing_cycles(job, &cut) +
           soft_max(running + filling, dispatch_price(job->chip, job->conditions, tasks));
}

double cube_price(const CubeJob *job, MatmulPlan *plan)
{
    return price(job, plan, false);
}

double cube_price_roughly(const CubeJob *job, const MatmulPlan *plan)
{
    MatmulPlan copy = *plan;
    return price(job, &copy, true);
}

double cube_price_floor(const CubeJob *job, const MatmulPlan *plan)
{
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const int64_t *l1 = plan->tile.l1;
    const double m = (double)min_i64(l1[DIM_M], p->extent[DIM_M]);
    const double n = (double)min_i64(l1[DIM_N], p->extent[DIM_N]);
    const double tiles = (double)p->batch * (double)job->peers * (double)plan->split_k *
                         (double)p->extent[DIM_M] / m * (double)p->extent[DIM_N] / n;
    const double bytes = (double)dtype_bytes(p->dtype);
    const double step_cycles =
        fmax((double)(l1[DIM_M] * l1[DIM_N]) / (double)chip->macs_per_cycle[p->dtype],
             (double)l1[DIM_M] * bytes / chip->routes[ROUTE_L1_TO_L0A].bytes_per_cycle +
                 (double)l1[DIM_N] * bytes / chip->routes[ROUTE_L1_TO_L0B].bytes_per_cycle);
    return start_price(chip, job->conditions, 1, plan->split_k > 1) +
           fmax(1, tiles / (double)job->cores) * step_cycles * (double)p->extent[DIM_K] /
               (double)plan->split_k;
}
