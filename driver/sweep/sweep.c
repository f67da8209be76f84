#include "driver/sweep/sweep.h"

#include "base/map.h"
#include "base/threads.h"
#include "driver/sweep/key.h"
#include "driver/sweep/resume.h"
#include "driver/sweep/trial.h"

#include <inttypes.h>
#include <pthread.h>

enum { MAX_NOTICES = 10, EARLY_FAILURES = 100 };

typedef struct {
    const Configs *configs;
    Shard shard;
    const RunOptions *options;
    Store *store;
    const RowState *states; // by index in the shard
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
    } else if (!trial->was_cancelled) {
        tally->finished++;
        tally->ok += trial->outcome.status == STATUS_OK;
        tally->faults += trial->outcome.status == STATUS_FAULT;
        tally->reused += trial->reused;
        tally->simulated += trial->run.run_id && !trial->reused;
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
    if (sweep->states[index] != ROW_OPEN || run_is_cancelled(sweep->options) ||
        atomic_load(&sweep->store_failed))
        return;
    const int64_t position = sweep->shard.index + (int64_t)index * sweep->shard.count;
    Settings cells = {0};
    configs_cells(sweep->configs, position, &cells);
    Trial trial = {.outcome = {.notice = notice_once, .context = sweep}};
    Diag storing = {0};
    if (trial_run(&trial, sweep->configs, &cells, sweep->options, sweep->store, &storing) &&
        !trial.was_cancelled)
        trial_record(&trial, &cells, sweep->tally->sweep_id, position, sweep->store, &storing);
    count_trial(sweep, &trial, &storing);
    settings_free(&cells);
}

static void count_settled_rows(SweepTally *tally, const RowState *states)
{
    for (int64_t index = 0; index < tally->total; index++) {
        tally->finished += states[index] != ROW_OPEN;
        tally->ok += states[index] == ROW_SETTLED_OK;
        tally->faults += states[index] == ROW_SETTLED_FAULT;
    }
    tally->reused = tally->ok;
}

// The store is asked for its count, since it also has the rows of earlier attempts.
static bool report_interruption(const SweepTally *tally, Shard shard, Store *store, Diag *diag)
{
    int64_t stored = 0;
    Query positions = store_sweep_positions(store, tally->sweep_id, shard, &(Diag){0});
    while (query_next(&positions))
        stored++;
    query_close(&positions);
    diag_invalid(diag, NO_SITE, "interrupted");
    return diag_append(diag,
                       "; %" PRId64 " of %" PRId64 " configurations are stored as sweep %" PRId64
                       " (%" PRId64 " simulated this time), and the same command will run the rest",
                       stored, tally->total, tally->sweep_id, tally->simulated);
}

bool sweep_run(const Configs *configs, SweepKind kind, Shard shard, const RunOptions *options,
               Store *store, SweepTally *tally, Diag *diag)
{
    *tally = (SweepTally){.total = ceil_div(max_i64(configs->count - shard.index, 0), shard.count)};
    const ShortText key = sweep_key(kind, configs, options);
    const SweepRecord record = {kind, key.text, options->command, configs->count};
    if (!store_add_sweep(store, &record, &tally->sweep_id, diag))
        return false;

    RowState *states = MEM_NEW(RowState, (size_t)tally->total);
    RunOptions of_rows = *options;
    of_rows.results = result_cache_new();
    Sweep sweep = {.configs = configs,
                   .shard = shard,
                   .options = &of_rows,
                   .store = store,
                   .states = states,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .tally = tally,
                   .diag = diag};
    const bool ok =
        find_settled_rows(configs, tally->sweep_id, shard, options, store, states, diag);
    if (ok) {
        count_settled_rows(tally, states);
        diag_progress(diag, "configurations", (uint64_t)tally->finished, (uint64_t)tally->total);
        parallel_for((int32_t)options->jobs, (size_t)tally->total, run_row, &sweep);
    }
    result_cache_free(of_rows.results);
    map_free(&sweep.notices);
    free(states);
    return ok &&
           (tally->finished == tally->total || report_interruption(tally, shard, store, diag));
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
