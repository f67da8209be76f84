#include "driver/tune/tune.h"

#include "base/threads.h"
#include "driver/sweep/key.h"
#include "driver/tune/search.h"
#include "reports/verdict/advice.h"

#include <inttypes.h>
#include <math.h>

enum {
    MIN_ROUNDS = 20, // A small budget is spent in small rounds, to learn between them.
    MAX_ROUND_SIZE = 16,
    ILLEGAL_PER_RUN = 5, // Illegal configurations cost no budget, but some time.
    MAX_STARTS = 200,    // This many are tried in search of one that compiles.
};

// A trial that comes within this share of the best is always finished. Stopping it would save
// little, and lose its figures.
static const double NEAR_SHARE = 0.25;

typedef struct {
    Search search;
    RunOptions options;
    Store *store;
    TuneResult *result;
} Tuner;

static bool teaches(const Attempt *attempt, uint32_t knob)
{
    return attempt->knob == knob || attempt->is_suggested;
}

// Returns a time beyond which all teach the search the same, or 0 if the attempt must finish: the
// first has nothing to beat, and a check may yet find a fault in any.
static double time_limit_us(const Tuner *tuner, const Attempt *attempt)
{
    const TimedRun best = tuner->result->best;
    if (!best.cycles || !tuner->options.timing_only)
        return 0;
    double extra_cycles = NEAR_SHARE * (double)best.cycles;
    for (uint32_t i = 0; i < tuner->search.space.knobs.count; i++) {
        const Knob *knob = &tuner->search.space.knobs.items[i];
        if (attempt->choices[i] != knob->current && teaches(attempt, i))
            extra_cycles = fmax(extra_cycles, knob_worst_extra_cycles(knob));
    }
    return best.time_us * (1 + extra_cycles / (double)best.cycles);
}

static void run_attempt(void *context, size_t index, int32_t worker)
{
    (void)worker;
    const Tuner *tuner = context;
    Attempt *attempt = &tuner->search.round.items[index];
    RunOptions options = tuner->options;
    options.limit_us = time_limit_us(tuner, attempt);
    trial_run(&attempt->trial, tuner->search.given, &attempt->cells, &options, tuner->store,
              &attempt->storing);
}

static double figure_of_kind(const Table *labels, size_t row, CoreKind kind, const char *name)
{
    return cell_real(
        table_field(labels, row, short_printf("%s_%s", core_kind_names[kind], name).text));
}

// Returns the mean of the label's part of the critical path and of its cores' load. Where it has
// tasks of both kinds, they share its part of the path by how long each keeps a core.
static double label_cycles(const Table *labels, size_t row, CoreKind kind)
{
    double per_core[CORE_KIND_COUNT], load = 0;
    for (CoreKind each = 0; each < CORE_KIND_COUNT; each++) {
        const double cycles = figure_of_kind(labels, row, each, "task_cycles");
        per_core[each] = cycles / fmax(figure_of_kind(labels, row, each, "cores_used"), 1);
        if (each == kind)
            load = cycles / figure_of_kind(labels, row, each, "cores");
    }
    const double share = per_core[kind] / fmax(per_core[CORE_CUBE] + per_core[CORE_VECTOR], 1);
    return (share * cell_real(table_field(labels, row, "critical_cycles")) + load) / 2;
}

// No label is so small that its knobs govern nothing: it may yet hold up another.
static bool weigh_knobs(Tuner *tuner, Diag *diag)
{
    const TimedRun best = tuner->result->best;
    Table labels = {0};
    const bool ok =
        store_table(tuner->store,
                    "SELECT label, critical_cycles, cube_task_cycles, cube_cores_used, cube_cores,"
                    " vector_task_cycles, vector_cores_used, vector_cores"
                    " FROM labels JOIN totals USING (run_id) WHERE run_id = ?",
                    CELLS(integer_cell(best.run_id)), &labels, diag);
    VEC_EACH (knob, &tuner->search.space.knobs) {
        knob->governed_cycles = (double)best.cycles * (knob->label ? 0.01 : 1);
        for (size_t row = 0; knob->label && row < labels.rows.count; row++)
            if (text_equal(cell_text(table_field(&labels, row, "label")), knob->label))
                knob->governed_cycles += label_cycles(&labels, row, knob->core_kind);
    }
    table_free(&labels);
    return ok;
}

static void learn(Tuner *tuner, const Attempt *attempt)
{
    const bool ok = diag_ok(&attempt->trial.outcome);
    // Runs are compared by time, since alternative chips may differ in their clocks.
    const TimedRun best = tuner->result->best;
    const double extra_cycles =
        attempt->trial.was_abandoned
            ? INFINITY
            : round((attempt->trial.run.time_us / best.time_us - 1) * (double)best.cycles);
    for (uint32_t i = 0; i < tuner->search.space.knobs.count; i++) {
        Knob *knob = &tuner->search.space.knobs.items[i];
        if (attempt->choices[i] == knob->current)
            continue;
        if (teaches(attempt, i) && ok)
            knob_observe(knob, attempt->choices[i], extra_cycles);
        else if (attempt->knob == i)
            knob_rule_out_larger(knob, attempt->choices[i]);
        else if (!ok || extra_cycles >= 0) // it helped once, but does not in this company
            knob_observe(knob, attempt->choices[i], 0);
    }
}

static void adopt(Tuner *tuner, const Attempt *attempt)
{
    TuneResult *result = tuner->result;
    result->best = attempt->trial.run;
    settings_free(&result->winner);
    result->winner = settings_among(&attempt->cells);
    for (size_t i = 0; i < tuner->search.space.knobs.count; i++)
        tuner->search.space.knobs.items[i].current = attempt->choices[i];
}

// Runs the round, stores its rows, and moves on to its best configuration if that is an advance.
static bool play_round(Tuner *tuner, Diag *diag)
{
    TuneResult *result = tuner->result;
    parallel_for((int32_t)tuner->options.jobs, tuner->search.round.count, run_attempt, tuner);
    const Attempt *best = NULL;
    VEC_EACH (attempt, &tuner->search.round) {
        const Trial *trial = &attempt->trial;
        if (!diag_ok(&attempt->storing))
            return diag_invalid(diag, NO_SITE, "%s", attempt->storing.message);
        if (trial->was_cancelled)
            continue;
        if (!trial_record(trial, &attempt->cells, result->sweep_id, result->runs + result->illegal,
                          tuner->store, diag))
            return false;
        ++*(trial->outcome.status == STATUS_INVALID ? &result->illegal : &result->runs);
        result->abandoned += trial->was_abandoned;
        learn(tuner, attempt);
        if (diag_ok(&trial->outcome) && !trial->was_abandoned &&
            trial->run.time_us < (best ? best->trial.run : result->best).time_us)
            best = attempt;
    }
    if (best)
        adopt(tuner, best);
    return !best || weigh_knobs(tuner, diag);
}

static bool play_start(Tuner *tuner, Diag *diag)
{
    TuneResult *result = tuner->result;
    result->best.time_us = INFINITY;
    propose_start(&tuner->search);
    const Diag *outcome = &tuner->search.round.items[0].trial.outcome;
    if (play_round(tuner, diag) && !diag_ok(outcome)) {
        diag_invalid(diag, NO_SITE, "%s", outcome->message);
        diag->status = outcome->status;
    }
    search_clear_round(&tuner->search);
    result->start = result->best;
    return diag_ok(diag);
}

// The first round tries the suggestions for the start, some of which help only as a whole.
static bool play_advice(Tuner *tuner, int64_t budget, Diag *diag)
{
    Findings findings;
    VEC(Moves) suggestions = {0};
    bool ok = advice_propose(tuner->store, tuner->result->start.run_id, &findings, diag);
    VEC_EACH (finding, &findings)
        VEC_PUSH(&suggestions, search_space_admit(&tuner->search.space, &finding->settings));
    findings_free(&findings);

    search_note_best(&tuner->search);
    VEC_EACH (moves, &suggestions) {
        if (tuner->result->runs + (int64_t)tuner->search.round.count < budget)
            propose_moves(&tuner->search, moves);
        VEC_FREE(moves);
    }
    VEC_FREE(&suggestions);
    ok = ok && weigh_knobs(tuner, diag) && play_round(tuner, diag);
    search_clear_round(&tuner->search);
    return ok;
}

static bool spend(Tuner *tuner, int64_t budget, Diag *diag)
{
    const TuneResult *result = tuner->result;
    const int64_t round_size = clamp_i64(budget / MIN_ROUNDS, 2, MAX_ROUND_SIZE);
    while (result->runs < budget && result->illegal < ILLEGAL_PER_RUN * budget) {
        if (run_is_cancelled(&tuner->options))
            return diag_invalid(diag, NO_SITE,
                                "interrupted after %" PRId64 " of %" PRId64
                                " runs; they are stored, and the same command will go on from them",
                                result->runs, budget);
        diag_progress(diag, "runs", (uint64_t)result->runs, (uint64_t)budget);
        propose_round(&tuner->search, min_i64(round_size, budget - result->runs));
        const bool went_on = tuner->search.round.count > 0 && play_round(tuner, diag);
        search_clear_round(&tuner->search);
        if (!went_on)
            break;
    }
    diag_progress(diag, "runs", (uint64_t)budget, (uint64_t)budget);
    return diag_ok(diag);
}

// Keeps the run in `when_static`, unless that has a quicker one.
static bool try_static(const Tuner *tuner, const Settings *settings, Diag *diag)
{
    TimedRun *quickest = &tuner->result->when_static;
    RunOptions options = tuner->options;
    options.limit_us = quickest->time_us;
    Settings cells = {0};
    settings_merge(&cells, settings);
    settings_set(&cells, "sched", scheduler_names[SCHED_STATIC], NO_SITE);
    Trial trial = {0};
    const bool ok = trial_run(&trial, tuner->search.given, &cells, &options, tuner->store, diag);
    if (trial.run.cycles && (!quickest->cycles || trial.run.time_us <= quickest->time_us))
        *quickest = trial.run;
    settings_free(&cells);
    return ok && (!trial.was_cancelled ||
                  diag_invalid(diag, NO_SITE,
                               "interrupted after the search; its runs are stored, and the same "
                               "command will go on from them"));
}

// What suits an AICPU may not suit a static launch, so the start is tried after the winner.
static bool compare_with_static(const Tuner *tuner, Diag *diag)
{
    Settings start = {0};
    configs_cells(tuner->search.given, 0, &start);
    const bool ok =
        try_static(tuner, &tuner->result->winner, diag) && try_static(tuner, &start, diag);
    settings_free(&start);
    return ok;
}

static Run *compile_config(const Configs *given, int64_t index, const RunOptions *options,
                           Diag *diag)
{
    Settings cells = {0};
    configs_cells(given, index, &cells);
    Run *run = run_open_cells(given, &cells, options, diag);
    settings_free(&cells);
    if (run && run_compile(run, diag))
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
    RunOptions of_kernel = *options;
    of_kernel.why_no_sequence =
        "a sequence of launches has nothing of its own to tune; run it, and tune an operator with "
        "the settings that `cubesim report --table operators` gives";
    Run *start = compile_start(given, &of_kernel, diag);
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
    Tuner tuner = {{.given = given}, *options, store, result};
    tuner.options.results = result_cache_new();
    const ShortText key =
        short_printf("%s/%" PRId64, sweep_key(SWEEP_KIND_TUNE, given, options).text, budget);
    SweepRecord record = {SWEEP_KIND_TUNE, key.text, options->command, budget};
    bool ok = survey(given, &tuner.options, &tuner.search.space, diag) &&
              store_add_sweep(store, &record, &result->sweep_id, diag) &&
              play_start(&tuner, diag) && play_advice(&tuner, budget, diag) &&
              spend(&tuner, budget, diag);
    record.row_count = result->runs + result->illegal;
    ok = ok && store_add_sweep(store, &record, &result->sweep_id, diag);
    ok = ok && (!tuner.search.space.may_go_static || compare_with_static(&tuner, diag));
    search_free(&tuner.search);
    result_cache_free(tuner.options.results);
    return ok;
}
