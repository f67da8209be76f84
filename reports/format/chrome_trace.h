// A stored run as Chrome trace JSON, for Perfetto. docs/reports.md describes the lanes.
#pragma once

#include "traces/store.h"

// A span is kept, whole, if it is on a chosen core and touches the window.
typedef struct {
    const char *cores; // It is as typed, such as "cube0-3,vector0", or NULL for all.
    double from_us, to_us;
} TraceFilter;

// Fails, and says why, unless the run was stored with what a trace of any form needs.
bool check_run_has_tasks(Store *store, int64_t run_id, Diag *diag);

// Instructions and arrows are streamed; only each task's place is held. The path "-" is standard
// output.
bool chrome_trace_write(const char *path, Store *store, int64_t run_id, TraceFilter filter,
                        Diag *diag);
