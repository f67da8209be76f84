// Tasks run in rounds, one to a core. Within a tile, blocks pass through loads, moves to L0 and the
// cube, at the pace of the slowest. A round lasts as long as that or as what all cores share: L2,
// its lines and HBM. Which it is depends on whether the round's panels of A and B are new to L2.
#include "frontend/plan/cube_price.h"

#include "frontend/plan/cube_moves.h"
#include "isa/cost/cost.h"

#include <math.h>

enum { A, B, OPERANDS };

// A load or a step comes with its flags.
enum { INSTRS_PER_BLOCK = 6, INSTRS_PER_STEP = 7, INSTRS_PER_TILE = 5 };

// A panel is what one task loads of one operand, all along a part of K.
typedef struct {
    BlockLoad block;
    double count;      // A matrix has this many.
    double blocks;     // The task loads this many.
    double cold_share; // L2 lacks this share of the operand at the start.
} Panel;

typedef struct {
    const CubeJob *job;
    Panel panel[OPERANDS];
    double cores, rounds; // On average, so many cores are at work, and the busiest has such tasks.
    double chain;         // `cube_nbuffer` makes one of so many tasks, which are priced apart here.
    double tiles;         // A task has this many,
    double blocks;        // and each has this many steps in L1.
    int32_t resident; // The task's first tile loads this operand for all, unless it is OPERANDS.
    double l1_copies; // So many blocks of an operand can be on their way at once.
    double multiply_cycles; // One block takes this long from L1 into the accumulator.
    double pause_cycles;    // The cube waits this long after each tile.
    bool stumbles; // A task's first block must wait for the buffer of the last task's last.
    TileStore store;
    double write_back_cycles; // HBM takes this long over one tile's result.
} Work;

// A round's panels are each new to L2, or not. So many of its tasks have the same one.
typedef struct {
    bool is_new[OPERANDS];
    double sharers[OPERANDS];
} Round;

// A request takes this much longer than a hit on an idle chip.
typedef struct {
    double always, on_miss;
} Delay;

// The loads of one step in L1 hold their pipe this long, and arrive a latency later.
typedef struct {
    double cycles, latency_cycles;
    double turn_cycles; // All that read its lines take this long to have their turns.
} Load;

static Load load_of(const Work *work, const Round *round, int32_t operand, Delay delay)
{
    const BlockLoad *block = &work->panel[operand].block;
    const double readers = fmin(work->cores, round->sharers[operand] * block->line_sharers);
    // Cores that read the same lines overtake each other, and then find some already there.
    const double miss_share = round->is_new[operand] * block->miss_share * (0.7 + 0.3 / readers);
    const double latency = block->latency_cycles + delay.always + miss_share * delay.on_miss;
    return (Load){fmax(block->hit_cycles, block->windows * latency + block->conflict_cycles),
                  latency, readers * (double)work->job->chip->l2.same_line_cycles};
}

// `shares` says how much of each operand's loading falls to this tile.
static double tile_cycles(const Work *work, const Load loads[OPERANDS], const double *shares)
{
    const double loading = shares[A] * loads[A].cycles + shares[B] * loads[B].cycles;
    const double latency = loads[shares[B] > 0 ? B : A].latency_cycles;
    const double turns = fmax(shares[A] * loads[A].turn_cycles, shares[B] * loads[B].turn_cycles);
    // A buffer is taken from the start of its load until its last fragment has left for L0.
    const double lap = (loading + latency + work->multiply_cycles) / work->l1_copies;
    const double fed = work->blocks * fmax(fmax(loading, lap), turns);
    const double multiplied = work->blocks * work->multiply_cycles + work->pause_cycles;
    return fmax(fmax(fed, multiplied), work->store.cycles);
}

static double task_cycles(const Work *work, const Round *round, Delay delay)
{
    const Load loads[OPERANDS] = {load_of(work, round, A, delay), load_of(work, round, B, delay)};
    double shares[OPERANDS];
    for (int32_t i = 0; i < OPERANDS; i++)
        shares[i] = i == work->resident ? 1 : work->panel[i].blocks / (work->blocks * work->tiles);
    const double first = tile_cycles(work, loads, shares);
    const double stumble =
        work->stumbles ? fmax(0, 1 / work->chain - 1 / work->rounds) *
                             (fmin(loads[A].cycles + loads[B].cycles, work->multiply_cycles) +
                              loads[B].latency_cycles)
                       : 0;
    if (work->resident == OPERANDS)
        return first * work->tiles + stumble;
    shares[work->resident] = 0;
    const double later = tile_cycles(work, loads, shares);
    // While a task's last tile is multiplied, the next one's panel starts to load.
    const double idle = later - work->blocks * loads[1 - work->resident].cycles;
    const double ahead =
        work->rounds > 1 ? fmin(fmin(idle, later * 2 / work->blocks), first - later) : 0;
    return first + (work->tiles - 1) * later - ahead * (1 - 1 / work->rounds) + stumble;
}

static double round_cycles(const Work *work, const Round *round)
{
    const Chip *chip = work->job->chip;
    double on_l2 = work->tiles * work->store.l2_cycles;
    double on_hbm = work->tiles * work->write_back_cycles;
    for (int32_t i = 0; i < OPERANDS; i++) {
        const Panel *panel = &work->panel[i];
        on_l2 += panel->blocks * panel->block.l2_cycles;
        if (round->is_new[i])
            on_hbm += panel->blocks * panel->block.hbm_cycles / round->sharers[i];
    }
    on_l2 *= work->cores;
    on_hbm *= work->cores;
    // A busy L2 or HBM answers later, which makes it less busy.
    const double idle = task_cycles(work, round, (Delay){0, miss_price(chip, 0)});
    const double cycles = soft_max(1.1 * idle, fmax(on_l2, on_hbm));
    const double on_core = task_cycles(
        work, round,
        (Delay){crowding_price(chip, on_l2 / cycles), miss_price(chip, on_hbm / cycles)});
    // Near ties go to the plan that moves less.
    return soft_max(on_core, soft_max(on_l2, on_hbm)) + (on_l2 + on_hbm) / 100;
}

// Tasks go in swaths of `swizzle` rows, column by column. A swath's panels of A are new in its
// first round, and those of B in the first swath; either is new every time if L2 cannot keep it.
static double ordered_cycles(const Work *work, double swizzle)
{
    const Panel *a = &work->panel[A], *b = &work->panel[B];
    const double a_bytes = a->blocks * a->block.bytes, b_bytes = b->blocks * b->block.bytes;
    Round round = {.sharers[A] = fmin(b->count, fmax(1, work->cores / swizzle))};
    round.sharers[B] = fmin(a->count, work->cores / round.sharers[A]);
    const double swath_bytes = fmax(swizzle, round.sharers[B]) * a_bytes;
    const double kept_bytes = 0.8 * (double)work->job->chip->l2_bytes; // Results pass through too.
    const bool keeps_a = swath_bytes + round.sharers[A] * b_bytes <= kept_bytes;
    const bool keeps_b = swath_bytes + b->count * b_bytes <= kept_bytes;
    const double new_shares[OPERANDS] = {
        keeps_a ? a->cold_share * round.sharers[A] / b->count : 1,
        keeps_b ? b->cold_share * round.sharers[B] / a->count : fmin(1, round.sharers[B] / swizzle),
    };
    double cycles = 0;
    for (int32_t state = 0; state < 1 << OPERANDS; state++) {
        double share = 1;
        for (int32_t i = 0; i < OPERANDS; i++) {
            round.is_new[i] = state >> i & 1;
            share *= round.is_new[i] ? new_shares[i] : 1 - new_shares[i];
        }
        if (share > 0)
            cycles += share * round_cycles(work, &round);
    }
    return work->rounds * cycles;
}

// A round loads least if its tasks cover a patch whose panels of A weigh as much as those of B.
static double usual_order(const Work *work)
{
    const Panel *a = &work->panel[A], *b = &work->panel[B];
    const double height =
        sqrt(work->cores * b->blocks * b->block.bytes / (a->blocks * a->block.bytes));
    return ordered_cycles(work, fmin(ceil(height), a->count));
}

// Tries swaths of growing height, each evened out over the rows.
static double best_order(const Work *work, int64_t rows, MatmulPlan *plan)
{
    const double row_share = work->panel[A].count / (double)rows;
    if (plan->swizzle || work->panel[A].count * work->panel[B].count <= work->cores) {
        plan->swizzle = max_i64(plan->swizzle, 1);
        return ordered_cycles(work, fmax(1, (double)min_i64(plan->swizzle, rows) * row_share));
    }
    const int64_t panels = (int64_t)work->panel[A].count;
    double best = INFINITY;
    for (int64_t most = 1; most < 2 * panels; most += ceil_div(most, 2)) {
        const int64_t swath = ceil_div(panels, ceil_div(panels, most));
        const double cycles = ordered_cycles(work, (double)swath);
        // Of like orders, the best takes a computed operand in the order in which it is made.
        if (cycles < best * (work->job->problem->b_is_computed ? 1.001 : 0.999)) {
            best = cycles;
            plan->swizzle = min_i64(rows, swath * ceil_div(rows, panels));
        }
    }
    return best;
}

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
static void price_multiplying(Work *work, const Cut *cut, double live_tiles)
{
    const CubeJob *job = work->job;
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
    const double ops = 3 * steps + OPERANDS * work->blocks + pieces;
    const CodePrice code = code_price(chip, job->conditions, CORE_CUBE);
    const double issue_cycles =
        (steps * INSTRS_PER_STEP + work->blocks * INSTRS_PER_BLOCK + INSTRS_PER_TILE) *
            (double)chip->issue_cycles +
        (job->conditions.is_dispatched ? 0 : steps * (double)chip->cube.control_cycles) +
        ops * code.op_cycles +
        fetch_price(&code, work->rounds, ops * work->tiles) / (work->rounds * work->tiles);
    work->multiply_cycles =
        fmax(pieces * full_steps * fmax(fmax(step.move_cycles, step.mmad_cycles), lap),
             issue_cycles) /
        work->blocks;

    // With no second accumulator, the cube stands still while one is stored. Under `static`, the
    // unit flag lets FixPipe follow the last mmad closely, and the next follow FixPipe.
    const double live_bytes = (double)accumulator_bytes(l0[DIM_M], l0[DIM_N]) *
                              (cut->part_k > l1[DIM_K] ? pieces * live_tiles : 1);
    const double hidden =
        job->conditions.is_dispatched ? 0 : 2 * step.mmad_cycles + work->store.latency_cycles;
    if (2 * live_bytes > (double)capacity[SPACE_L0C])
        work->pause_cycles = fmax(0, work->store.cycles + work->store.latency_cycles - hidden);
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
static double merge_tiles(Work *work, const Cut *cut, int64_t reuse)
{
    const int64_t *capacity = work->job->chip->buffer_bytes;
    const int64_t room = capacity[SPACE_L0C] / accumulator_bytes(cut->l1[DIM_M], cut->l1[DIM_N]);
    double most_saved = 0, live_tiles = 1;
    int32_t shared = OPERANDS;
    for (int32_t side = 0; side < OPERANDS && reuse > 1; side++) {
        const double bytes = work->panel[side].block.bytes;
        const bool stays = work->blocks == 1 ||
                           ceil(work->blocks) * bytes + 2 * work->panel[1 - side].block.bytes <=
                               (double)capacity[SPACE_L1];
        const int64_t tiles =
            min_i64(stays ? reuse : clamp_i64(room, 1, reuse), cut->along[1 - side]);
        const double saved = bytes * (1 - 1 / (double)tiles);
        if (saved > most_saved) {
            most_saved = saved;
            shared = side;
            work->tiles = (double)tiles;
            work->resident = stays ? side : OPERANDS;
            live_tiles = stays ? 1 : work->tiles;
        }
    }
    if (shared != OPERANDS) {
        Panel *streamed = &work->panel[1 - shared];
        streamed->count = ceil(streamed->count / work->tiles);
        streamed->blocks *= work->tiles;
    }
    return live_tiles;
}

// Tasks at the edges are shorter, and the cores that get them soon take another.
static void share_out(Work *work, const Cut *cut, int64_t nbuffer)
{
    const MatmulProblem *p = work->job->problem;
    const double cores = (double)work->job->cores;
    double tasks = cut->matrices, whole_tasks = cut->matrices, load = cut->matrices;
    for (int32_t i = 0; i < OPERANDS; i++) {
        const int32_t dim = i == A ? DIM_M : DIM_N;
        const double count = work->panel[i].count, tiles = work->panel[i].blocks / work->blocks;
        // A narrower tile saves only half as much, since it loads the other panel whole.
        const double along =
            ((double)p->extent[dim] / (double)cut->l1[dim] + (double)cut->along[i]) / 2;
        const double panels = count > 1 ? along / tiles : 1;
        tasks *= count;
        whole_tasks *= floor(panels + 1e-9);
        load *= panels;
    }
    const double most = ceil(tasks / cores), mean = load / tasks;
    work->rounds = fmax(ceil(whole_tasks / cores), most * mean + (1 - mean) * fmin(most, 2) / 2);
    work->chain = fmin((double)max_i64(nbuffer, 1), tasks);
    if (work->chain > 1)
        work->rounds = ceil(ceil(tasks / work->chain) / cores) * work->chain * (1 + mean) / 2;
    work->cores = fmax(1, fmin(load / work->rounds, cores));
}

static Work work_of(const CubeJob *job, const MatmulPlan *plan, const Cut *cut)
{
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const int64_t *l1 = cut->l1;
    const DType stored = cut->parts > 1 ? DTYPE_FP32 : p->out_dtype;
    const double m = (double)p->extent[DIM_M], n = (double)p->extent[DIM_N];
    const double all_bytes =
        cut->matrices * ((m + n) * (double)(cut->part_k * dtype_bytes(p->dtype)) +
                         m * n * (double)dtype_bytes(stored));
    Work work = {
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
        work.panel[i] = (Panel){
            .block = block_load_of(job, i == A ? DIM_M : DIM_N, l1[i == A ? DIM_M : DIM_N],
                                   l1[DIM_K], cut->part_k),
            .count = (double)cut->along[i],
            .blocks = work.blocks,
            .cold_share = cold_share(job, i == A ? p->a_is_computed : p->b_is_computed, all_bytes),
        };
    const double block_bytes = work.panel[A].block.bytes + work.panel[B].block.bytes;
    work.l1_copies = 2 * block_bytes <= (double)chip->buffer_bytes[SPACE_L1] ? 2 : 1;
    const double live_tiles = merge_tiles(&work, cut, plan->l1_reuse);
    share_out(&work, cut, plan->nbuffer);
    price_multiplying(&work, cut, live_tiles);
    // Each task starts in L1's first buffer, or in the other half if it needs only one.
    work.stumbles = work.blocks > 1 &&
                    (int64_t)(ceil(work.blocks) * work.tiles * work.chain) % 2 == 1 &&
                    4 * block_bytes > (double)chip->buffer_bytes[SPACE_L1];
    return work;
}

// The first block must arrive before the cube starts, and the last tile be stored after it stops.
static double filling_cycles(const Work *work)
{
    const Chip *chip = work->job->chip;
    const Round round = {{work->panel[A].cold_share > 0.5, work->panel[B].cold_share > 0.5},
                         {work->panel[B].count, work->panel[A].count}};
    const Load a = load_of(work, &round, A, (Delay){0, miss_price(chip, 0)});
    const Load b = load_of(work, &round, B, (Delay){0, miss_price(chip, 0)});
    // Cores that start on the same lines take turns at them, and so fall out of step.
    const double turns = fmax(a.turn_cycles, b.turn_cycles) - (double)chip->l2.same_line_cycles;
    const double storing = fmax(work->store.cycles, work->cores * work->store.l2_cycles);
    return fmin(a.cycles + b.cycles, work->multiply_cycles) + b.latency_cycles + turns + storing +
           work->store.latency_cycles;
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
    const Work work = work_of(job, plan, &cut);
    const double tasks =
        ceil(cut.matrices * work.panel[A].count * work.panel[B].count / work.chain);
    // Where tasks do not overlap, each fills and drains its pipes.
    const double filling =
        (filling_cycles(&work) + code_price(job->chip, job->conditions, CORE_CUBE).task_cycles) *
        (job->conditions.is_dispatched ? ceil(work.rounds / work.chain) : 1);
    const double running =
        is_rough && !plan->swizzle ? usual_order(&work) : best_order(&work, cut.along[A], plan);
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
