#include "driver/sweep/trial.h"

#include "driver/run/source/open.h"
#include "driver/sweep/supervisor.h"
#include "traces/runs.h"
#include "traces/sweeps.h"

#include <xxhash.h>

Settings settings_among(const Settings *cells)
{
    Settings settings = {0};
    VEC_EACH (cell, &cells->list)
        if (*cell->text && (column_role(cell->name) == COLUMN_SETTING || column_yields(cell->name)))
            settings_set(&settings, cell->name, cell->text, cell->origin);
    return settings;
}

// Finds a cell of a file that is no number, in a column that means nothing to the kernel.
static const Setting *find_remark(const Settings *settings, const Source *source)
{
    double number = 0;
    VEC_EACH (cell, &settings->list)
        if (cell->origin.file && !signature_find_param(source->signature, cell->name) &&
            !is_common_setting(cell->name) && !parse_real(cell->text, &number))
            return cell;
    return NULL;
}

static Run *open_row(const Configs *configs, const Settings *settings, const RunOptions *options,
                     Diag *outcome)
{
    const char *name = settings_text(settings, "kernel", "");
    const NamedSource *loaded = configs_find_kernel(configs, name);
    Source *source = loaded ? source_borrow(loaded->source) : NULL;
    if (!source)
        source = source_open(name, options->store_path, outcome);
    const Setting *remark = source ? find_remark(settings, source) : NULL;
    Run *run = run_open_source(source, settings, options, outcome);
    if (!run && remark && strstr(outcome->message, short_printf("'%s'", remark->name).text))
        diag_append(outcome, " (to keep a column of remarks, name it 'note')");
    if (!run || run_confirm_key(run, outcome))
        return run;
    run_free(run);
    return NULL;
}

Run *run_open_cells(const Configs *configs, const Settings *cells, const RunOptions *options,
                    Diag *outcome)
{
    Settings settings = settings_among(cells);
    Run *run = NULL;
    if (settings_find(&settings, "kernel"))
        run = open_row(configs, &settings, options, outcome);
    else
        diag_invalid(outcome, cells->list.items[0].origin, "the row names no kernel");
    settings_free(&settings);
    return run;
}

bool may_blame_memory(const char *error)
{
    return strstr(error, "memory") != NULL;
}

// Golden files are no part of a run's key, and a stored run does not say whether it kept the
// chip's rules. Compiling settles that for a kernel, but a sequence compiles as it goes.
static bool may_reuse(const Run *run, const RunOptions *options)
{
    return !options->golden_dir && !(options->strict && run_is_sequence(run));
}

static bool finish_run(Trial *trial, Run *run, const RunOptions *options, Store *store, Diag *diag)
{
    if (options->strict && !run_compile(run, &trial->outcome))
        return true;
    Metrics metrics = {0};
    const Scrutiny wanted = {.has_values = !options->timing_only, .is_checked = options->check};
    if (may_reuse(run, options) &&
        !store_find_key(store, run_key(run), wanted, &trial->run.run_id, diag))
        return false;
    trial->reused = trial->run.run_id != 0;
    if (trial->reused && !store_read_metrics(store, trial->run.run_id, &metrics, diag))
        return false;
    if (!trial->reused) {
        run_simulate(run, &trial->outcome);
        trial->was_abandoned = run_was_abandoned(run);
        if (trial->was_abandoned)
            diag_clear(&trial->outcome);
        if (!run_has_record(run))
            return true;
        if (!run_save(run, store, diag))
            return false;
        metrics = *run_metrics(run);
    }
    trial->run.run_id = cell_integer(metrics.value[METRIC_RUN_ID]);
    trial->run.cycles = cell_integer(metrics.value[METRIC_CYCLES]);
    trial->run.time_us = cell_real(metrics.value[METRIC_TIME_US]);
    return true;
}

// The supervisor tells apart opening a configuration and running it, as only one may be fatal.
typedef enum { PURPOSE_OPEN, PURPOSE_RUN } Purpose;

static uint64_t supervision_key(Purpose purpose, const Settings *cells)
{
    uint64_t hash = purpose;
    VEC_EACH (cell, &cells->list) {
        hash = XXH3_64bits_withSeed(cell->name, strlen(cell->name), hash);
        hash = XXH3_64bits_withSeed(cell->text, strlen(cell->text), hash);
    }
    return hash;
}

ShortText trial_run_key(const Configs *configs, const Settings *cells, const RunOptions *options)
{
    Turn turn;
    if (!supervisor_enter(options->supervisor, supervision_key(PURPOSE_OPEN, cells), true, &turn,
                          &(Diag){0}))
        return (ShortText){""};
    Run *run = run_open_cells(configs, cells, options, &(Diag){0});
    const ShortText key = short_printf("%s", run ? run_key(run) : "");
    run_free(run);
    supervisor_leave(options->supervisor, turn);
    return key;
}

static bool run_once(Trial *trial, const Configs *configs, const Settings *cells,
                     const RunOptions *options, Store *store, Diag *diag)
{
    RunOptions one_thread = *options;
    one_thread.jobs = 1;
    Run *run = run_open_cells(configs, cells, &one_thread, &trial->outcome);
    const bool ok = !run || finish_run(trial, run, options, store, diag);
    run_free(run);
    if (ok || !may_blame_memory(diag->message))
        return ok;
    // The store is sound, and only had no room for this run.
    diag_invalid(&trial->outcome, NO_SITE, "%s", diag->message);
    diag_clear(diag);
    return true;
}

bool trial_run(Trial *trial, const Configs *configs, const Settings *cells,
               const RunOptions *options, Store *store, Diag *diag)
{
    const uint64_t key = supervision_key(PURPOSE_RUN, cells);
    Turn turn = {.is_alone = options->jobs == 1};
    bool ok = true;
    while (supervisor_enter(options->supervisor, key, turn.is_alone, &turn, &trial->outcome)) {
        ok = run_once(trial, configs, cells, options, store, diag);
        supervisor_leave(options->supervisor, turn);
        if (turn.is_alone || !may_blame_memory(trial->outcome.message))
            break;
        // Other trials may have held the memory, and no result may depend on them.
        turn.is_alone = true;
        trial->run = (TimedRun){0};
        diag_clear(&trial->outcome);
    }
    trial->was_cancelled = trial->outcome.status == STATUS_INVALID && run_is_cancelled(options);
    return ok;
}

bool trial_record(const Trial *trial, const Settings *cells, int64_t sweep_id, int64_t position,
                  Store *store, Diag *diag)
{
    const char *error = diag_ok(&trial->outcome) ? NULL : trial->outcome.message;
    const SweepRowRecord row = {
        .position = position,
        .status = trial->was_abandoned ? ABANDONED_STATUS : status_name(trial->outcome.status),
        .error = trial->was_abandoned ? "it fell too far behind the best so far, and was stopped"
                                      : error,
        .run_id = trial->run.run_id,
        .cells = cells,
    };
    return store_add_sweep_row(store, sweep_id, &row, diag);
}
