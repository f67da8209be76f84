// Running many configurations in one process. Each result is stored as it finishes, and a
// configuration that the store already holds is not simulated again.
#pragma once

#include "driver/run.h"
#include "driver/sweep/configs.h"
#include "traces/sweeps.h"

bool run_is_cancelled(const RunOptions *options);

// run_open for a row of a sweep, leaving out its empty and carried cells.
Run *run_open_cells(const Settings *cells, const RunOptions *options, Diag *outcome);

// How one configuration ended.
typedef struct {
    Diag outcome;
    int64_t run_id; // 0 if no run was stored
    int64_t cycles; // 0 unless it succeeded
    bool reused;    // the store had it already
    bool abandoned; // cancelled part way, which says nothing about the configuration
} Trial;

// Runs the settings among `cells` on the calling thread. Returns false only if the store fails.
// Listeners in trial->outcome are kept.
bool trial_run(Trial *trial, const Settings *cells, const RunOptions *options, Store *store,
               Diag *diag);

// Stores it as a row of a sweep.
bool trial_record(const Trial *trial, const Settings *cells, int64_t sweep_id, int64_t position,
                  Store *store, Diag *diag);

// Equal for sweeps of the same `subject` that this build runs in the same way.
ShortText sweep_key(SweepKind kind, const char *subject, const RunOptions *options);

typedef struct {
    int64_t sweep_id;
    int64_t total; // in the shard
    int64_t finished, ok, faults, reused;
} SweepTally;

// options->jobs threads take a configuration each. Fails if the store does, or if cancelled.
bool sweep_run(const Configs *configs, SweepKind kind, Shard shard, const RunOptions *options,
               Store *store, SweepTally *tally, Diag *diag);

// Fails unless some configuration is ok, giving the first one's reason.
bool sweep_succeeded(const SweepTally *tally, Shard shard, Store *store, Diag *diag);
