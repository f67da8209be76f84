// Sweeps, tunes and validations: lists of configurations, each with its run or its reason for
// having none.
#pragma once

#include "base/settings.h"
#include "traces/store.h"

typedef enum { SWEEP_KIND_SWEEP, SWEEP_KIND_TUNE, SWEEP_KIND_VALIDATE, SWEEP_KIND_COUNT } SweepKind;

extern const char *const sweep_kind_names[SWEEP_KIND_COUNT];

// The `status` column: ok, fault or illegal.
const char *status_name(Status status);

typedef struct {
    SweepKind kind;
    const char *key;     // equal for the shards and repeats of one sweep; NULL if always new
    const char *command; // as typed
    int64_t row_count;   // of the whole sweep
} SweepRecord;

// Gives the id of the sweep with that key, adding one if there is none.
bool store_add_sweep(Store *store, const SweepRecord *sweep, int64_t *sweep_id, Diag *diag);

typedef struct {
    int64_t position; // in the whole sweep, from 0
    Status status;
    const char *error;     // or NULL
    int64_t run_id;        // or 0
    const Settings *cells; // its own columns in order: carried ones and swept settings
} SweepRowRecord;

// Replaces any row at that position.
bool store_add_sweep_row(Store *store, int64_t sweep_id, const SweepRowRecord *row, Diag *diag);

// Reads a sweep id as a user typed it; NULL means the latest.
bool store_find_sweep(Store *store, const char *typed, int64_t *sweep_id, Diag *diag);

// Appends a row per stored configuration, in order: its cells, `status`, `error` and the metrics.
bool store_read_sweep(Store *store, int64_t sweep_id, Table *table, Diag *diag);
