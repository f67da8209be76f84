// Runs many configurations in one process. Each result is stored as it finishes, and a
// configuration that the store already holds is not simulated again.
#pragma once

#include "driver/run/run.h"
#include "driver/sweep/configs.h"
#include "traces/sweeps.h"

typedef struct {
    int64_t sweep_id;
    int64_t total; // in the shard
    int64_t finished, ok, faults;
    int64_t simulated, reused; // the runs that this attempt made, and those that it found stored
} SweepTally;

// options->jobs threads take a configuration each. Fails if the store does, or if cancelled.
bool sweep_run(const Configs *configs, SweepKind kind, Shard shard, const RunOptions *options,
               Store *store, SweepTally *tally, Diag *diag);

// Fails unless some configuration is ok, giving the first one's reason.
bool sweep_succeeded(const SweepTally *tally, Shard shard, Store *store, Diag *diag);
