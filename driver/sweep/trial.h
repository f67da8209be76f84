// A trial is one configuration of a sweep or a search. It is taken from the store if it is there,
// and simulated if not.
#pragma once

#include "driver/run/run.h"
#include "driver/sweep/configs.h"

// Returns a row of a sweep without its empty and carried cells. The caller frees it.
Settings settings_among(const Settings *cells);

// Opens a run with those settings. It may borrow its kernel from `configs`.
Run *run_open_cells(const Configs *configs, const Settings *cells, const RunOptions *options,
                    Diag *outcome);

// Returns the key that their run would have, or "" if it cannot be opened.
ShortText trial_run_key(const Configs *configs, const Settings *cells, const RunOptions *options);

// Tells whether an error may be due to the host's memory, so that another try could succeed. Lua
// and SQLite word such errors themselves. A wrong yes costs only that try.
bool may_blame_memory(const char *error);

typedef struct {
    int64_t run_id; // 0 if no run was stored
    int64_t cycles; // 0 unless it succeeded
    double time_us; // likewise
} TimedRun;

// This tells how one configuration ended.
typedef struct {
    Diag outcome;
    TimedRun run;
    bool reused;        // The store had it already.
    bool was_cancelled; // It was stopped part way, which says nothing about the configuration.
    bool was_abandoned; // It is sound, but would have passed `limit_us`, and so has no run.
} Trial;

// Runs the settings among `cells` on the calling thread. Returns false only if the store fails.
// Listeners in trial->outcome are kept.
bool trial_run(Trial *trial, const Configs *configs, const Settings *cells,
               const RunOptions *options, Store *store, Diag *diag);

// Stores it as a row of a sweep.
bool trial_record(const Trial *trial, const Settings *cells, int64_t sweep_id, int64_t position,
                  Store *store, Diag *diag);
