// A budgeted search for a kernel's fastest tiles and options. Each round tries the single changes
// to the best configuration that promise the most cycles, which favours the labels where the time
// is, and combines those that helped. The outcome depends on the seed and not on the threads.
#pragma once

#include "driver/sweep/configs.h"
#include "driver/sweep/trial.h"

// Release `winner` with settings_free.
typedef struct {
    int64_t sweep_id;
    int64_t runs, illegal; // Only the runs count towards the budget.
    int64_t abandoned;     // So many of the runs were stopped, since they could not win.
    TimedRun start, best;
    Settings winner; // It holds what was given, and what the search changed.
    // For a kernel that could leave its AICPU scheduler, this is the quicker of the start and the
    // winner under `static`; otherwise it has no cycles. It is no part of the search.
    TimedRun when_static;
} TuneResult;

// Starts from the first configuration of `given` that compiles, and moves it to the front; see
// space.h for what it changes. If it is cancelled, it fails with the best so far in `result`.
bool tune(Configs *given, int64_t budget, const RunOptions *options, Store *store,
          TuneResult *result, Diag *diag);
