// `--advise`: simulates each suggestion for a stored run, so that reports can show only those that
// are faster.
#pragma once

#include "driver/run/run.h"
#include "reports/verdict/finding.h"

// Gives each suggestion with its cycles, or the reason why it has none. Of `options`, only `jobs`
// and `cancel` count. Call findings_free whether or not it succeeds.
bool simulate_suggestions(Store *store, int64_t run_id, const RunOptions *options,
                          Findings *findings, Diag *diag);

// Keeps them with a run, all or none.
bool store_suggestions(Store *store, int64_t run_id, const Findings *findings, Diag *diag);
