#include "frontend/plan/trials.h"

#include "isa/analysis/row_log.h"
#include "isa/cost/cost.h"

#include <math.h>

// The host's work is counted in steps. A step is what one request to L2 takes to simulate, and the
// other figures come from profiles of the compiler and the simulator.
enum {
    STEPS_PER_PROGRAM = 7000,
    STEPS_PER_NODE = 60,
    STEPS_PER_TASK = 80,
    STEPS_PER_COMPILED_INSTR = 6,
    STEPS_PER_SIMULATED_INSTR = 3,
    STEPS_PER_DRAFTED_INSTR = 6, // A vector task may be written out before it is seen to be a copy.

    // Any run takes this long to start, trace its kernel and store its results, beyond what the
    // shortlists take.
    STEPS_OF_ANY_RUN = 110000,
    MAX_TRIALS = 24,
};

// The trials may take that long, and this share of the time to compile and simulate the program.
// So a long program gets none. Its pipes reach a steady state, which the prices know well.
static const double SHARE_OF_THE_RUN = 0.75;

// An estimate may be too high by this share, against the other plans of its shortlist.
static const double DOUBT = 0.2;

// A trial must have a hope of saving this share of the program's cycles.
static const double LEAST_HOPE = 0.01;

// An outcome is what a trial showed of one plan, in the cycles of its estimates.
typedef struct {
    uint32_t choice, plan;
    double cycles; // It is INFINITY if the plan gave no result.
} Outcome;

typedef struct {
    Choices *choices;
    double *weights; // The choices of the first program had these. Later ones get no trials.
    size_t choice_count;
    VEC(Outcome) outcomes;
    int64_t best_cycles;
} Trials;

typedef struct {
    double compiling, simulating;
} Steps;

static Steps steps_of(const Program *program, const Contestants *contestants)
{
    const Chip *chip = &program->chip;

    Steps steps = {.compiling = (double)(contestants->node_count * STEPS_PER_NODE +
                                         program->instr_count * STEPS_PER_COMPILED_INSTR),
                   .simulating = STEPS_PER_PROGRAM};
    double *requests = MEM_NEW(double, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        for (uint32_t j = 0; j < routine->instr_count; j++)
            requests[i] += gm_move_cost(chip, &routine->instrs[j]).requests;
    }
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = program_routine(program, task);
        const double instrs = routine->instr_count;
        steps.compiling +=
            STEPS_PER_TASK +
            (routine->core_kind == CORE_VECTOR ? instrs * STEPS_PER_DRAFTED_INSTR : 0);
        steps.simulating += (requests[task->routine] + instrs * STEPS_PER_SIMULATED_INSTR) *
                            (contestants->is_warm ? 2 : 1);
    }
    free(requests);
    return steps;
}

// It is 1 for equal traits, and falls towards 0 as they part.
static double likeness(const PricedPlan *a, const PricedPlan *b)
{
    double product = 1;
    for (size_t i = 0; i < PLAN_TRAITS; i++)
        if (a->traits[i] != b->traits[i])
            product *= 0.9 * sqrt((double)min_i64(a->traits[i], b->traits[i]) /
                                  (double)max_i64(a->traits[i], b->traits[i]));
    return product;
}

static double known_cycles(const Trials *trials, uint32_t choice, uint32_t plan)
{
    VEC_EACH (outcome, &trials->outcomes)
        if (outcome->choice == choice && outcome->plan == plan)
            return outcome->cycles;
    return 0;
}

// Returns the least that an untried plan may well take. Its estimate is corrected by those of the
// plans that were tried, and doubted the more, the less it is like any of them.
static double hoped_cycles(const Trials *trials, uint32_t choice, const PricedPlan *plan)
{
    const PricedPlan *plans = trials->choices->list.items[choice].plans.items;
    double nearest = 0, weights = 0, corrections = 0;
    VEC_EACH (outcome, &trials->outcomes) {
        if (outcome->choice != choice || isinf(outcome->cycles))
            continue;
        const double alike = likeness(plan, &plans[outcome->plan]);
        const double weight = 0.02 + alike * alike;
        nearest = fmax(nearest, alike);
        weights += weight;
        corrections += weight * outcome->cycles / plans[outcome->plan].cycles;
    }
    return plan->cycles * corrections / weights * (1 - DOUBT * sqrt(1 - nearest * nearest));
}

// Finds the change with the most to hope for. It returns false if none is worth a trial.
static bool find_next(const Trials *trials, Outcome *next)
{
    double most = LEAST_HOPE * (double)trials->best_cycles;
    bool found = false;
    for (uint32_t i = 0; i < trials->choice_count; i++) {
        const Choice *choice = &trials->choices->list.items[i];
        const double to_beat = known_cycles(trials, i, choice->taken);
        for (uint32_t plan = 0; plan < choice->plans.count; plan++) {
            if (known_cycles(trials, i, plan) > 0)
                continue;
            const double hope = trials->weights[i] *
                                (to_beat - hoped_cycles(trials, i, &choice->plans.items[plan]));
            if (hope > most) {
                most = hope;
                *next = (Outcome){i, plan, INFINITY};
                found = true;
            }
        }
    }
    return found;
}

static bool has_alternatives(const Choices *choices)
{
    VEC_EACH (choice, &choices->list)
        if (choice->plans.count > 1)
            return true;
    return false;
}

static Trials start_trials(Choices *choices, int64_t cycles)
{
    Trials trials = {
        .choices = choices, .weights = MEM_NEW(double, choices->list.count), .best_cycles = cycles};
    for (uint32_t i = 0; i < choices->list.count; i++) {
        const Choice *choice = &choices->list.items[i];
        trials.weights[i] = choice->weight;
        VEC_PUSH(&trials.outcomes, (Outcome){i, 0, choice->plans.items[0].cycles});
    }
    trials.choice_count = choices->list.count;
    return trials;
}

// The run reuses the winner's simulation, so the trials may take as long again as the run would.
void hold_trials(Choices *choices, const Program *first, const Contestants *contestants,
                 const Judge *judge)
{
    // The time of an indexed move depends on values, which must never change a plan.
    const double most_steps = STEPS_OF_ANY_RUN / (1 - SHARE_OF_THE_RUN);
    if (!has_alternatives(choices) || program_has_indexed_moves(first) ||
        (double)(first->instr_count * STEPS_PER_COMPILED_INSTR) > most_steps)
        return;
    const Steps usual = steps_of(first, contestants);
    const double usual_steps = usual.compiling + usual.simulating;
    double budget = STEPS_OF_ANY_RUN + SHARE_OF_THE_RUN * usual_steps;
    if (usual_steps > budget)
        return;

    Trials trials = start_trials(choices, judge->cycles(judge->context, first));

    Outcome next;
    for (int32_t count = 0; trials.best_cycles && count < MAX_TRIALS && budget >= usual_steps &&
                            find_next(&trials, &next);
         count++) {
        const uint32_t holder = choices->list.items[next.choice].taken;
        choices->list.items[next.choice].taken = next.plan;
        const Program *rival = contestants->compile(contestants->context);
        const Steps steps = rival ? steps_of(rival, contestants) : usual;
        budget -= steps.compiling;
        int64_t cycles = 0;
        if (rival && steps.simulating <= budget) {
            budget -= steps.simulating;
            cycles = judge->cycles(judge->context, rival);
        }
        if (cycles) {
            const double to_beat = known_cycles(&trials, next.choice, holder);
            const double extra =
                (double)(cycles - trials.best_cycles) / trials.weights[next.choice];
            next.cycles = fmax(to_beat + extra, to_beat / 4);
        }
        VEC_PUSH(&trials.outcomes, next);
        if (cycles && cycles < trials.best_cycles) {
            trials.best_cycles = cycles;
            contestants->adopt(contestants->context);
        } else {
            choices->list.items[next.choice].taken = holder;
        }
    }
    VEC_FREE(&trials.outcomes);
    free(trials.weights);
}
