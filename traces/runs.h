// Finding stored runs, and reading back what they were made from.
#pragma once

#include "base/settings.h"
#include "traces/metrics.h"
#include "traces/store.h"

// Where a kernel is expected, run:ID names a stored run.
#define STORED_RUN_PREFIX "run:"

// Tells whether a KERNEL has that form. A file such as run:1.lua is still a file.
bool names_stored_run(const char *kernel);

// Reads a run id as a user typed it, as ID or run:ID; NULL means the latest run. The error says
// which runs exist.
bool store_find_run(Store *store, const char *typed, int64_t *run_id, Diag *diag);

// Some faults show only in the values, and others only against the naive evaluator.
typedef struct {
    bool has_values, is_checked;
} Scrutiny;

// Finds the latest run with this key that succeeded under at least such scrutiny, or gives 0.
bool store_find_key(Store *store, const char *key, Scrutiny least, int64_t *run_id, Diag *diag);

bool store_read_metrics(Store *store, int64_t run_id, Metrics *metrics, Diag *diag);

typedef enum {
    SETTINGS_GIVEN,    // those that the user set
    SETTINGS_RESOLVED, // also the case's, the kernel's defaults and ours
} SettingScope;

bool store_read_settings(Store *store, int64_t run_id, SettingScope scope, Settings *settings,
                         Diag *diag);

// Reads every figure of the run's chip, as SECTION.KEY settings.
bool store_read_chip(Store *store, int64_t run_id, Settings *figures, Diag *diag);

// A setting's cell is a number where that spells it the same, and text otherwise.
Cell setting_cell(const char *text);

// Appends the run's row: its resolved settings, `status`, `error` and the metrics.
bool store_read_summary(Store *store, int64_t run_id, Table *table, Diag *diag);
