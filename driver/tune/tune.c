#include "driver/tune/tune.h"

#include "base/map.h"
#include "base/threads.h"
#include "driver/sweep/key.h"
#include "driver/tune/space.h"
#include "reports/verdict/advice.h"

#include <inttypes.h>
#include <math.h>

enum {
    MIN_ROUNDS = 20, // A small budget is spent in small rounds, to learn between them.
    MAX_ROUND_SIZE = 16,
    ILLEGAL_PER_RUN = 5, // Illegal configurations cost no budget, but some time.
    MAX_STARTS = 200,    // This many are tried in search of one that compiles.
};

// One configuration: a candidate for each knob.
typedef struct {
    uint32_t *choices;
    uint32_t knob;     // This one differs from the best configuration; NO_INDEX if several do.
    bool is_suggested; // Then each knob that differs is credited with the whole outcome.
    Settings cells;
    Trial trial;
    Diag storing;
} Attempt;

typedef struct {
    const Configs *given;
    const RunOptions *options;
    Store *store;
    SearchSpace space;
    Map tried; // Its keys are the choices.
    int64_t next_unexplored;
    VEC(Attempt) round;
    TuneResult *result;
} Search;

static size_t choices_bytes(const Search *search)
{
    return search->space.knobs.count * sizeof(uint32_t);
}

static uint32_t *best_choices(const Search *search)
{
    uint32_t *choices = MEM_NEW(uint32_t, search->space.knobs.count);
    for (size_t i = 0; i < search->space.knobs.count; i++)
        choices[i] = search->space.knobs.items[i].current;
    return choices;
}

static bool was_tried(const Search *search, const uint32_t *choices)
{
    return map_get(&search->tried, choices, choices_bytes(search)) != NO_INDEX;
}

// Every attempt has a cell for every knob, so that they make one table.
static void spell(const Search *search, const uint32_t *choices, Settings *cells)
{
    configs_cells(search->given, 0, cells);
    for (size_t i = 0; i < search->space.knobs.count; i++) {
        const Knob *knob = &search->space.knobs.items[i];
        const char *text = knob->candidates.items[choices[i]].text;
        if (text || !settings_find(cells, knob->name))
            settings_set(cells, knob->name, text ? text : "", NO_SITE);
    }
}

// Adds the configuration to the round unless it was tried. Takes over `choices`.
static bool propose(Search *search, uint32_t *choices, uint32_t knob)
{
    if (was_tried(search, choices)) {
        free(choices);
        return false;
    }
    *map_entry(&search->tried, choices, choices_bytes(search)) = 0;
    VEC_PUSH(&search->round, (Attempt){.choices = choices, .knob = knob});
    spell(search, choices, &VEC_LAST(&search->round).cells);
    return true;
}

static bool propose_favourites(Search *search)
{
    uint32_t *choices = best_choices(search);
    for (size_t i = 0; i < search->space.knobs.count; i++)
        choices[i] = knob_favourite(&search->space.knobs.items[i]);
    return propose(search, choices, NO_INDEX);
}

static void appraise(Search *search, uint32_t knob)
{
    IndexVec pending = {0};
    VEC_EACH (attempt, &search->round)
        if (attempt->knob == knob)
            VEC_PUSH(&pending, attempt->choices[knob]);
    knob_appraise(&search->space.knobs.items[knob], &pending);
    VEC_FREE(&pending);
}

static bool propose_most_promising(Search *search, int64_t round_size)
{
    uint32_t *choices = best_choices(search), best_knob = NO_INDEX, best_candidate = 0;
    double best_cycles = -1;
    for (uint32_t i = 0; i < search->space.knobs.count; i++) {
        const Knob *knob = &search->space.knobs.items[i];
        for (choices[i] = 0; choices[i] < knob->candidates.count; choices[i]++) {
            const Candidate *candidate = &knob->candidates.items[choices[i]];
            const double cycles = candidate->promise * knob->governed_cycles;
            if (cycles > best_cycles && !candidate->ruled_out && !was_tried(search, choices)) {
                best_cycles = cycles;
                best_knob = i;
                best_candidate = choices[i];
            }
        }
        choices[i] = knob->current;
    }
    if (best_knob != NO_INDEX)
        choices[best_knob] = best_candidate;
    if (!propose(search, choices, best_knob))
        return false;
    if ((int64_t)search->round.count < round_size)
        appraise(search, best_knob);
    return true;
}

// Once every single change has been tried, the space is small: go through the rest of it.
static bool propose_unexplored(Search *search)
{
    for (;;) {
        uint32_t *choices = best_choices(search);
        int64_t rest = search->next_unexplored++;
        for (size_t i = 0; i < search->space.knobs.count; i++) {
            const int64_t count = (int64_t)search->space.knobs.items[i].candidates.count;
            choices[i] = (uint32_t)(rest % count);
            rest /= count;
        }
        if (rest) {
            free(choices);
            return false;
        }
        if (propose(search, choices, NO_INDEX))
            return true;
    }
}

static void plan_round(Search *search, int64_t size)
{
    for (uint32_t knob = 0; knob < search->space.knobs.count; knob++)
        appraise(search, knob);
    propose_favourites(search);
    while ((int64_t)search->round.count < size && propose_most_promising(search, size))
        ;
    const bool is_exhausted = search->round.count == 0;
    while (is_exhausted && (int64_t)search->round.count < size && propose_unexplored(search))
        ;
}

static void run_attempt(void *context, size_t index, int32_t worker)
{
    (void)worker;
    const Search *search = context;
    Attempt *attempt = &search->round.items[index];
    trial_run(&attempt->trial, &attempt->cells, search->options, search->store, &attempt->storing);
}

// Returns the mean of the label's part of the critical path and of its cores' load. Where it has
// tasks of both kinds, they share its part of the path by how long each keeps a core.
static double label_cycles(const Table *label, CoreKind kind)
{
    double per_core[CORE_KIND_COUNT], load = 0;
    for (CoreKind each = 0; each < CORE_KIND_COUNT; each++) {
        const char *name = core_kind_names[each];
        const double cycles =
            cell_real(table_field(label, 0, short_printf("%s_task_cycles", name).text));
        per_core[each] =
            cycles /
            fmax(cell_real(table_field(label, 0, short_printf("%s_cores_used", name).text)), 1);
        if (each == kind)
            load = cycles / cell_real(table_field(label, 0, short_printf("%s_cores", name).text));
    }
    const double share = per_core[kind] / fmax(per_core[CORE_CUBE] + per_core[CORE_VECTOR], 1);
    return (share * cell_real(table_field(label, 0, "critical_cycles")) + load) / 2;
}

// No label is so small that its knobs govern nothing: it may yet hold up another.
static bool weigh_knobs(Search *search, Diag *diag)
{
    const TuneResult *result = search->result;
    bool ok = true;
    VEC_EACH (knob, &search->space.knobs) {
        Table label = {0};
        ok = ok &&
             store_table(
                 search->store,
                 "SELECT labels.*, cube_cores, vector_cores FROM labels JOIN totals USING (run_id)"
                 " WHERE run_id = ? AND label = ?",
                 CELLS(integer_cell(result->best.run_id), text_cell(knob->label)), &label, diag);
        knob->governed_cycles = (double)result->best.cycles * (knob->label ? 0.01 : 1);
        if (label.rows.count)
            knob->governed_cycles += label_cycles(&label, knob->core_kind);
        table_free(&label);
    }
    return ok;
}

static void learn(Search *search, const Attempt *attempt)
{
    const bool ok = diag_ok(&attempt->trial.outcome);
    // Runs are compared by time, since alternative chips may differ in their clocks.
    const TimedRun best = search->result->best;
    const double extra_cycles =
        round((attempt->trial.run.time_us / best.time_us - 1) * (double)best.cycles);
    for (uint32_t i = 0; i < search->space.knobs.count; i++) {
        Knob *knob = &search->space.knobs.items[i];
        if (attempt->choices[i] == knob->current)
            continue;
        if ((attempt->knob == i || attempt->is_suggested) && ok)
            knob_observe(knob, attempt->choices[i], extra_cycles);
        else if (attempt->knob == i)
            knob_rule_out_larger(knob, attempt->choices[i]);
        else if (!ok || extra_cycles >= 0) // it helped once, but does not in this company
            knob_observe(knob, attempt->choices[i], 0);
    }
}

static void adopt(Search *search, const Attempt *attempt)
{
    TuneResult *result = search->result;
    result->best = attempt->trial.run;
    settings_free(&result->winner);
    result->winner = settings_among(&attempt->cells);
    for (size_t i = 0; i < search->space.knobs.count; i++)
        search->space.knobs.items[i].current = attempt->choices[i];
}

// Runs the round, stores its rows, and moves on to its best configuration if that is an advance.
static bool play_round(Search *search, Diag *diag)
{
    TuneResult *result = search->result;
    parallel_for((int32_t)search->options->jobs, search->round.count, run_attempt, search);
    const Attempt *best = NULL;
    VEC_EACH (attempt, &search->round) {
        const Trial *trial = &attempt->trial;
        if (!diag_ok(&attempt->storing))
            return diag_invalid(diag, NO_SITE, "%s", attempt->storing.message);
        if (trial->abandoned)
            continue;
        if (!trial_record(trial, &attempt->cells, result->sweep_id, result->runs + result->illegal,
                          search->store, diag))
            return false;
        ++*(trial->outcome.status == STATUS_INVALID ? &result->illegal : &result->runs);
        learn(search, attempt);
        if (diag_ok(&trial->outcome) &&
            trial->run.time_us < (best ? best->trial.run : result->best).time_us)
            best = attempt;
    }
    if (best)
        adopt(search, best);
    return !best || weigh_knobs(search, diag);
}

static void clear_round(Search *search)
{
    VEC_EACH (attempt, &search->round) {
        free(attempt->choices);
        settings_free(&attempt->cells);
    }
    VEC_FREE(&search->round);
}

static bool play_start(Search *search, Diag *diag)
{
    TuneResult *result = search->result;
    result->best.time_us = INFINITY;
    propose(search, best_choices(search), NO_INDEX);
    const Diag *outcome = &search->round.items[0].trial.outcome;
    if (play_round(search, diag) && !diag_ok(outcome)) {
        diag_invalid(diag, NO_SITE, "%s", outcome->message);
        diag->status = outcome->status;
    }
    clear_round(search);
    result->start = result->best;
    return diag_ok(diag);
}

static void propose_moves(Search *search, const Moves *moves)
{
    uint32_t *choices = best_choices(search);
    VEC_EACH (move, moves)
        choices[move->knob] = move->candidate;
    if (propose(search, choices, NO_INDEX))
        VEC_LAST(&search->round).is_suggested = true;
}

// The first round tries the suggestions for the start, some of which help only as a whole.
static bool play_advice(Search *search, int64_t budget, Diag *diag)
{
    Findings findings;
    VEC(Moves) suggestions = {0};
    bool ok = advice_propose(search->store, search->result->start.run_id, &findings, diag);
    VEC_EACH (finding, &findings)
        VEC_PUSH(&suggestions, search_space_admit(&search->space, &finding->settings));
    findings_free(&findings);

    // There may be more knobs now than when the start was noted.
    uint32_t *start = best_choices(search);
    *map_entry(&search->tried, start, choices_bytes(search)) = 0;
    free(start);
    VEC_EACH (moves, &suggestions) {
        if (search->result->runs + (int64_t)search->round.count < budget)
            propose_moves(search, moves);
        VEC_FREE(moves);
    }
    VEC_FREE(&suggestions);
    ok = ok && weigh_knobs(search, diag) && play_round(search, diag);
    clear_round(search);
    return ok;
}

static bool spend(Search *search, int64_t budget, Diag *diag)
{
    const TuneResult *result = search->result;
    const int64_t round_size = clamp_i64(budget / MIN_ROUNDS, 2, MAX_ROUND_SIZE);
    while (result->runs < budget && result->illegal < ILLEGAL_PER_RUN * budget) {
        if (run_is_cancelled(search->options))
            return diag_invalid(diag, NO_SITE,
                                "interrupted after %" PRId64 " of %" PRId64
                                " runs; they are stored, and the same command will go on from them",
                                result->runs, budget);
        diag_progress(diag, "runs", (uint64_t)result->runs, (uint64_t)budget);
        plan_round(search, min_i64(round_size, budget - result->runs));
        const bool went_on = search->round.count > 0 && play_round(search, diag);
        clear_round(search);
        if (!went_on)
            break;
    }
    diag_progress(diag, "runs", (uint64_t)budget, (uint64_t)budget);
    return diag_ok(diag);
}

// What suits an AICPU may not suit a static launch, so the start is tried beside the winner.
static bool try_static(const Search *search, Diag *diag)
{
    TuneResult *result = search->result;
    Settings tries[2] = {0};
    configs_cells(search->given, 0, &tries[0]);
    settings_merge(&tries[1], &result->winner);
    bool ok = true;
    for (Settings *cells = tries; cells < tries + COUNT_OF(tries); cells++) {
        Trial trial = {0};
        settings_set(cells, "sched", scheduler_names[SCHED_STATIC], NO_SITE);
        ok = ok && trial_run(&trial, cells, search->options, search->store, diag);
        if (trial.run.cycles &&
            (!result->when_static.cycles || trial.run.time_us < result->when_static.time_us))
            result->when_static = trial.run;
        settings_free(cells);
    }
    return ok;
}

static Run *compile_config(const Configs *given, int64_t index, const RunOptions *options,
                           Diag *diag)
{
    Settings cells = {0};
    configs_cells(given, index, &cells);
    Run *run = run_open_cells(&cells, options, diag);
    settings_free(&cells);
    if (run && run_is_sequence(run))
        diag_invalid(diag, NO_SITE,
                     "a sequence of launches has nothing of its own to tune; run it, and tune an "
                     "operator with the settings that `cubesim report --table operators` gives");
    else if (run && run_compile(run, diag))
        return run;
    run_free(run);
    return NULL;
}

// If none compiles, the error is the first one's.
static Run *compile_start(Configs *given, const RunOptions *options, Diag *diag)
{
    for (int64_t index = 0; given->count > 1 && index < min_i64(given->count, MAX_STARTS);
         index++) {
        Run *run = compile_config(given, index, options, &(Diag){0});
        if (run) {
            configs_lead_with(given, index);
            run_free(run);
            break;
        }
    }
    return compile_config(given, 0, options, diag);
}

// The start shows the kernel's labels, and the tiles in effect.
static bool survey(Configs *given, const RunOptions *options, SearchSpace *space, Diag *diag)
{
    Run *start = compile_start(given, options, diag);
    if (!start)
        return false;
    search_space_build(space, start, given);
    run_free(start);
    if (space->knobs.count == 0)
        diag_notice(diag, "there is nothing to search: give alternatives, as in -D NAME=1,2,4, or "
                          "declare a `space` in the kernel");
    return true;
}

bool tune(Configs *given, int64_t budget, const RunOptions *options, Store *store,
          TuneResult *result, Diag *diag)
{
    *result = (TuneResult){0};
    Search search = {.given = given, .options = options, .store = store, .result = result};
    const ShortText key =
        short_printf("%s/%" PRId64, sweep_key(SWEEP_KIND_TUNE, given, options).text, budget);
    SweepRecord record = {SWEEP_KIND_TUNE, key.text, options->command, budget};
    bool ok = survey(given, options, &search.space, diag) &&
              store_add_sweep(store, &record, &result->sweep_id, diag) &&
              play_start(&search, diag) && play_advice(&search, budget, diag) &&
              spend(&search, budget, diag);
    record.row_count = result->runs + result->illegal;
    ok = ok && store_add_sweep(store, &record, &result->sweep_id, diag);
    ok = ok && (!search.space.may_go_static || try_static(&search, diag));
    search_space_free(&search.space);
    map_free(&search.tried);
    return ok;
}
