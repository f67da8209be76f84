#include "driver/sweep/sweep.h"

#include "base/map.h"
#include "base/threads.h"
#include "traces/runs.h"

#include <inttypes.h>
#include <pthread.h>

enum { MAX_NOTICES = 10, EARLY_FAILURES = 100 };

bool run_is_cancelled(const RunOptions *options)
{
    return options->cancel && atomic_load(options->cancel);
}

Run *run_open_cells(const Settings *cells, const RunOptions *options, Diag *outcome)
{
    Settings settings = {0};
    VEC_EACH (cell, &cells->list)
        if (*cell->text && column_role(cell->name) == COLUMN_SETTING)
            settings_set(&settings, cell->name, cell->text, cell->origin);
    Run *run = NULL;
    if (settings_find(&settings, "kernel"))
        run = run_open(&settings, options, outcome);
    else
        diag_invalid(outcome, cells->list.items[0].origin, "the row names no kernel");
    settings_free(&settings);
    return run;
}

// Golden files are no part of a run's key, so a comparison with them is always made afresh.
static bool finish_run(Trial *trial, Run *run, const RunOptions *options, Store *store, Diag *diag)
{
    Metrics metrics = {0};
    if (!options->golden_dir &&
        !store_find_key(store, run_key(run), options->check, &trial->run_id, diag))
        return false;
    trial->reused = trial->run_id != 0;
    if (trial->reused && !store_read_metrics(store, trial->run_id, &metrics, diag))
        return false;
    if (!trial->reused) {
        run_simulate(run, &trial->outcome);
        if (!run_has_record(run))
            return true;
        if (!run_save(run, store, diag))
            return false;
        metrics = *run_metrics(run);
    }
    trial->run_id = cell_integer(metrics.value[METRIC_RUN_ID]);
    trial->cycles = cell_integer(metrics.value[METRIC_CYCLES]);
    return true;
}

bool trial_run(Trial *trial, const Settings *cells, const RunOptions *options, Store *store,
               Diag *diag)
{
    RunOptions one_thread = *options;
    one_thread.jobs = 1;
    Run *run = run_open_cells(cells, &one_thread, &trial->outcome);
    const bool ok = !run || finish_run(trial, run, options, store, diag);
    run_free(run);
    trial->abandoned = trial->outcome.status == STATUS_INVALID && run_is_cancelled(options);
    return ok;
}

bool trial_record(const Trial *trial, const Settings *cells, int64_t sweep_id, int64_t position,
                  Store *store, Diag *diag)
{
    const SweepRowRecord row = {
        .position = position,
        .status = trial->outcome.status,
        .error = diag_ok(&trial->outcome) ? NULL : trial->outcome.message,
        .run_id = trial->run_id,
        .cells = cells,
    };
    return store_add_sweep_row(store, sweep_id, &row, diag);
}

ShortText sweep_key(SweepKind kind, const char *subject, const RunOptions *options)
{
    return short_printf("%s%s%s/%s/%s", sweep_kind_names[kind], options->check ? "+check" : "",
                        options->golden_dir ? "+golden" : "", subject, cubesim_build_text);
}

typedef struct {
    const Configs *configs;
    Shard shard;
    const RunOptions *options;
    Store *store;
    atomic_bool store_failed;

    pthread_mutex_t lock; // guards the rest
    SweepTally *tally;
    Diag *diag;
    Map notices;
} Sweep;

// Most notices would come again from every configuration.
static void notice_once(void *context, const char *text)
{
    Sweep *sweep = context;
    pthread_mutex_lock(&sweep->lock);
    if (sweep->notices.count < MAX_NOTICES &&
        map_get(&sweep->notices, text, strlen(text)) == NO_INDEX) {
        *map_entry(&sweep->notices, text, strlen(text)) = 0;
        diag_notice(sweep->diag, "%s", text);
    }
    pthread_mutex_unlock(&sweep->lock);
}

static void count_trial(Sweep *sweep, const Trial *trial, const Diag *storing)
{
    SweepTally *tally = sweep->tally;
    pthread_mutex_lock(&sweep->lock);
    if (!diag_ok(storing)) {
        diag_invalid(sweep->diag, NO_SITE, "%s", storing->message);
        atomic_store(&sweep->store_failed, true);
    } else if (!trial->abandoned) {
        tally->finished++;
        tally->ok += trial->outcome.status == STATUS_OK;
        tally->faults += trial->outcome.status == STATUS_FAULT;
        tally->reused += trial->reused;
        // A mistyped name fails every row, and a long sweep should not keep that to its end.
        if (tally->finished == EARLY_FAILURES && !tally->ok && tally->total > 2 * EARLY_FAILURES)
            diag_notice(sweep->diag, "none of the first %d configurations ran; the last: %s",
                        EARLY_FAILURES, trial->outcome.message);
        diag_progress(sweep->diag, "configurations", (uint64_t)tally->finished,
                      (uint64_t)tally->total);
    }
    pthread_mutex_unlock(&sweep->lock);
}

static void run_row(void *context, size_t index, int32_t worker)
{
    (void)worker;
    Sweep *sweep = context;
    if (run_is_cancelled(sweep->options) || atomic_load(&sweep->store_failed))
        return;
    const int64_t position = sweep->shard.index + (int64_t)index * sweep->shard.count;
    Settings cells = {0};
    configs_cells(sweep->configs, position, &cells);
    Trial trial = {.outcome = {.notice = notice_once, .context = sweep}};
    Diag storing = {0};
    if (trial_run(&trial, &cells, sweep->options, sweep->store, &storing) && !trial.abandoned)
        trial_record(&trial, &cells, sweep->tally->sweep_id, position, sweep->store, &storing);
    count_trial(sweep, &trial, &storing);
    settings_free(&cells);
}

bool sweep_run(const Configs *configs, SweepKind kind, Shard shard, const RunOptions *options,
               Store *store, SweepTally *tally, Diag *diag)
{
    *tally = (SweepTally){.total = ceil_div(max_i64(configs->count - shard.index, 0), shard.count)};
    const ShortText key = sweep_key(kind, configs_fingerprint(configs).text, options);
    const SweepRecord record = {kind, key.text, options->command, configs->count};
    if (!store_add_sweep(store, &record, &tally->sweep_id, diag))
        return false;

    Sweep sweep = {.configs = configs,
                   .shard = shard,
                   .options = options,
                   .store = store,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .tally = tally,
                   .diag = diag};
    diag_progress(diag, "configurations", 0, (uint64_t)tally->total);
    parallel_for((int32_t)options->jobs, (size_t)tally->total, run_row, &sweep);
    map_free(&sweep.notices);
    if (tally->finished == tally->total)
        return true;
    diag_invalid(diag, NO_SITE, "interrupted");
    return diag_append(diag,
                       "; %" PRId64 " of %" PRId64 " configurations are stored as sweep %" PRId64
                       ", and the same command will run the rest",
                       tally->finished, tally->total, tally->sweep_id);
}

bool sweep_succeeded(const SweepTally *tally, Shard shard, Store *store, Diag *diag)
{
    if (tally->ok || !tally->total)
        return true;
    Table first = {0};
    if (store_read_sweep_row(store, tally->sweep_id, shard.index, &first, diag)) {
        diag_invalid(diag, NO_SITE, "no configuration could be run; the first: %s",
                     cell_text(table_get(&first, 0, "error")));
        diag->status = tally->faults ? STATUS_FAULT : STATUS_INVALID;
    }
    table_free(&first);
    return false;
}
