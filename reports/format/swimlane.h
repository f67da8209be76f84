// A stored run's tasks in the form of PyPTO's merged_swimlane.json, for the tools that read a
// device's. docs/reports.md describes it.
#pragma once

#include "traces/store.h"

// The path "-" is standard output.
bool swimlane_write(const char *path, Store *store, int64_t run_id, Diag *diag);
