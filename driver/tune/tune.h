// A budgeted search for a kernel's fastest tiles and options. Each round tries the single changes
// to the best configuration that promise the most cycles, which favours the labels where the time
// is, and combines those that helped. The outcome depends on the seed and not on the threads.
#pragma once

#include "driver/sweep/sweep.h"

// Release `winner` with settings_free.
typedef struct {
    int64_t sweep_id;
    int64_t runs, illegal;        // those that count towards the budget, and those that do not
    int64_t start_run_id, run_id; // of the first configuration, and of the winner
    int64_t start_cycles, cycles;
    Settings winner; // what was given, and what the search changed
} TuneResult;

// Starts from the first configuration of `given`; see space.h for what it changes. If it is
// cancelled, it fails with the best so far in `result`.
bool tune(const Configs *given, int64_t budget, const RunOptions *options, Store *store,
          TuneResult *result, Diag *diag);
