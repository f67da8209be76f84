#include "frontend/plan/cube_rounds.h"

#include <math.h>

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

static Load load_of(const Rounds *rounds, const Round *round, int32_t operand, Delay delay)
{
    const BlockLoad *block = &rounds->panel[operand].block;
    const double readers = fmin(rounds->cores, round->sharers[operand] * block->line_sharers);
    // Cores that read the same lines overtake each other, and then find some already there.
    const double miss_share = round->is_new[operand] * block->miss_share * (0.7 + 0.3 / readers);
    const double latency = block->latency_cycles + delay.always + miss_share * delay.on_miss;
    return (Load){fmax(block->hit_cycles, block->windows * latency + block->conflict_cycles),
                  latency, readers * (double)rounds->job->chip->l2.same_line_cycles};
}

// `shares` says how much of each operand's loading falls to this tile.
static double tile_cycles(const Rounds *rounds, const Load loads[OPERANDS], const double *shares)
{
    const double loading = shares[A] * loads[A].cycles + shares[B] * loads[B].cycles;
    const double latency = loads[shares[B] > 0 ? B : A].latency_cycles;
    const double turns = fmax(shares[A] * loads[A].turn_cycles, shares[B] * loads[B].turn_cycles);
    // A buffer is taken from the start of its load until its last fragment has left for L0.
    const double lap = (loading + latency + rounds->multiply_cycles) / rounds->l1_copies;
    const double fed = rounds->blocks * fmax(fmax(loading, lap), turns);
    const double multiplied = rounds->blocks * rounds->multiply_cycles + rounds->pause_cycles;
    return fmax(fmax(fed, multiplied), rounds->store.cycles);
}

static double task_cycles(const Rounds *rounds, const Round *round, Delay delay)
{
    const Load loads[OPERANDS] = {load_of(rounds, round, A, delay),
                                  load_of(rounds, round, B, delay)};
    double shares[OPERANDS];
    for (int32_t i = 0; i < OPERANDS; i++)
        shares[i] =
            i == rounds->resident ? 1 : rounds->panel[i].blocks / (rounds->blocks * rounds->tiles);
    const double first = tile_cycles(rounds, loads, shares);
    const double stumble =
        rounds->stumbles ? fmax(0, 1 / rounds->chain - 1 / rounds->count) *
                               (fmin(loads[A].cycles + loads[B].cycles, rounds->multiply_cycles) +
                                loads[B].latency_cycles)
                         : 0;
    if (rounds->resident == OPERANDS)
        return first * rounds->tiles + stumble;
    shares[rounds->resident] = 0;
    const double later = tile_cycles(rounds, loads, shares);
    // While a task's last tile is multiplied, the next one's panel starts to load.
    const double idle = later - rounds->blocks * loads[1 - rounds->resident].cycles;
    const double ahead =
        rounds->count > 1 ? fmin(fmin(idle, later * 2 / rounds->blocks), first - later) : 0;
    return first + (rounds->tiles - 1) * later - ahead * (1 - 1 / rounds->count) + stumble;
}

static double round_cycles(const Rounds *rounds, const Round *round)
{
    const Chip *chip = rounds->job->chip;
    double on_l2 = rounds->tiles * rounds->store.l2_cycles;
    double on_hbm = rounds->tiles * rounds->write_back_cycles;
    for (int32_t i = 0; i < OPERANDS; i++) {
        const Panel *panel = &rounds->panel[i];
        on_l2 += panel->blocks * panel->block.l2_cycles;
        if (round->is_new[i])
            on_hbm += panel->blocks * panel->block.hbm_cycles / round->sharers[i];
    }
    on_l2 *= rounds->cores;
    on_hbm *= rounds->cores;
    // A busy L2 or HBM answers later, which makes it less busy.
    const double idle = task_cycles(rounds, round, (Delay){0, miss_price(chip, 0)});
    const double cycles = soft_max(1.1 * idle, fmax(on_l2, on_hbm));
    const double on_core = task_cycles(
        rounds, round,
        (Delay){crowding_price(chip, on_l2 / cycles), miss_price(chip, on_hbm / cycles)});
    // Near ties go to the plan that moves less.
    return soft_max(on_core, soft_max(on_l2, on_hbm)) + (on_l2 + on_hbm) / 100;
}

// Tasks go in swaths of `swizzle` rows, column by column. A swath's panels of A are new in its
// first round, and those of B in the first swath; either is new every time if L2 cannot keep it.
static double ordered_cycles(const Rounds *rounds, double swizzle)
{
    const Panel *a = &rounds->panel[A], *b = &rounds->panel[B];
    const double a_bytes = a->blocks * a->block.bytes, b_bytes = b->blocks * b->block.bytes;
    Round round = {.sharers[A] = fmin(b->count, fmax(1, rounds->cores / swizzle))};
    round.sharers[B] = fmin(a->count, rounds->cores / round.sharers[A]);
    const double swath_bytes = fmax(swizzle, round.sharers[B]) * a_bytes;
    const double kept_bytes =
        0.8 * (double)rounds->job->chip->l2_bytes; // Results pass through too.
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
            cycles += share * round_cycles(rounds, &round);
    }
    return rounds->count * cycles;
}

// A round loads least if its tasks cover a patch whose panels of A weigh as much as those of B.
double rounds_in_usual_order(const Rounds *rounds)
{
    const Panel *a = &rounds->panel[A], *b = &rounds->panel[B];
    const double height =
        sqrt(rounds->cores * b->blocks * b->block.bytes / (a->blocks * a->block.bytes));
    return ordered_cycles(rounds, fmin(ceil(height), a->count));
}

// Tries swaths of growing height, each evened out over the rows.
double rounds_in_best_order(const Rounds *rounds, int64_t rows, MatmulPlan *plan)
{
    const double row_share = rounds->panel[A].count / (double)rows;
    if (plan->swizzle || rounds->panel[A].count * rounds->panel[B].count <= rounds->cores) {
        plan->swizzle = max_i64(plan->swizzle, 1);
        return ordered_cycles(rounds, fmax(1, (double)min_i64(plan->swizzle, rows) * row_share));
    }
    const int64_t panels = (int64_t)rounds->panel[A].count;
    double best = INFINITY;
    for (int64_t most = 1; most < 2 * panels; most += ceil_div(most, 2)) {
        const int64_t swath = ceil_div(panels, ceil_div(panels, most));
        const double cycles = ordered_cycles(rounds, (double)swath);
        // Of like orders, the best takes a computed operand in the order in which it is made.
        if (cycles < best * (rounds->job->problem->b_is_computed ? 1.001 : 0.999)) {
            best = cycles;
            plan->swizzle = min_i64(rows, swath * ceil_div(rows, panels));
        }
    }
    return best;
}

// The first block must arrive before the cube starts, and the last tile be stored after it stops.
double rounds_filling_cycles(const Rounds *rounds)
{
    const Chip *chip = rounds->job->chip;
    const Round round = {{rounds->panel[A].cold_share > 0.5, rounds->panel[B].cold_share > 0.5},
                         {rounds->panel[B].count, rounds->panel[A].count}};
    const Load a = load_of(rounds, &round, A, (Delay){0, miss_price(chip, 0)});
    const Load b = load_of(rounds, &round, B, (Delay){0, miss_price(chip, 0)});
    // Cores that start on the same lines take turns at them, and so fall out of step.
    const double turns = fmax(a.turn_cycles, b.turn_cycles) - (double)chip->l2.same_line_cycles;
    const double storing = fmax(rounds->store.cycles, rounds->cores * rounds->store.l2_cycles);
    return fmin(a.cycles + b.cycles, rounds->multiply_cycles) + b.latency_cycles + turns + storing +
           rounds->store.latency_cycles;
}
