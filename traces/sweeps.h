// Sweeps, tunes and validations: lists of configurations, each with its run or its reason for
// having none.
#pragma once

#include "base/settings.h"
#include "traces/metrics.h"
#include "traces/store.h"

typedef enum { SWEEP_KIND_SWEEP, SWEEP_KIND_TUNE, SWEEP_KIND_VALIDATE, SWEEP_KIND_COUNT } SweepKind;

extern const char *const sweep_kind_names[SWEEP_KIND_COUNT];

// Spells the `status` column: ok, fault or illegal.
const char *status_name(Status status);

// A tune gives this status to a configuration that it stopped, since that could not win.
#define ABANDONED_STATUS "abandoned"

// What a column of a configuration or result CSV is for.
typedef enum {
    COLUMN_SETTING,
    COLUMN_NAME,     // carried through as text: id, layer, set, group, source, note
    COLUMN_MEASURED, // carried through as a number: measured_*
    COLUMN_RESULT,   // written by us and ignored when read: status, error, the metrics
} ColumnRole;

// These list the COLUMN_NAME columns, and the COLUMN_RESULT ones that are no metrics. Each ends
// with NULL.
extern const char *const carried_columns[], *const outcome_columns[];

ColumnRole column_role(const char *name);

// A replayed profile has this result among its cells.
#define AUTO_TIME_COLUMN "auto_us"

// Tells whether a kernel's parameter may have the name of this result, and is then meant by it.
bool column_yields(const char *name);

// Tells whether the column's cells stay text even where they look like numbers.
bool column_is_text(const char *name);

// Returns the metric that a `measured_over` cell asks to compare with, or METRIC_COUNT if none.
Metric measured_over_metric(const char *text);

typedef struct {
    SweepKind kind;
    const char *key;     // equal for the shards and repeats of one sweep
    const char *command; // as typed
    int64_t row_count;   // of the whole sweep
} SweepRecord;

// Gives the id of the sweep with that key, adding one if there is none, and sets its row count.
bool store_add_sweep(Store *store, const SweepRecord *sweep, int64_t *sweep_id, Diag *diag);

typedef struct {
    int64_t position; // in the whole sweep, from 0
    const char *status;
    const char *error;     // or NULL
    int64_t run_id;        // or 0
    const Settings *cells; // its own columns in order, empty ones too
} SweepRowRecord;

// Replaces any row at that position.
bool store_add_sweep_row(Store *store, int64_t sweep_id, const SweepRowRecord *row, Diag *diag);

// Reads a sweep id as a user typed it; NULL means the latest.
bool store_find_sweep(Store *store, const char *typed, int64_t *sweep_id, Diag *diag);
bool store_sweep_kind(Store *store, int64_t sweep_id, SweepKind *kind, Diag *diag);

// Appends one configuration: its cells, `status`, `error` and the metrics; for a validation also
// `simulated_us` and `relative_error`.
bool store_read_sweep_row(Store *store, int64_t sweep_id, int64_t position, Table *table,
                          Diag *diag);

// Appends every stored configuration, in order.
bool store_read_sweep(Store *store, int64_t sweep_id, Table *table, Diag *diag);

bool store_list_sweeps(Store *store, Table *table, Diag *diag);

// A shard holds the rows whose position leaves `index` when divided by `count`.
typedef struct {
    int64_t index, count;
} Shard;

#define WHOLE_SWEEP ((Shard){0, 1})

// Opens a query for the positions of the stored rows, in order.
Query store_sweep_positions(Store *store, int64_t sweep_id, Shard shard, Diag *diag);
