// Reports read only the store, so what the compiler knows of each label, and the planner's advice
// for it, are stored with each run.
#pragma once

#include "frontend/graph/graph.h"
#include "frontend/plan/workload.h"
#include "traces/record.h"

// Returns a record for each workload, or NULL if there are none. The caller frees them.
LabelRecord *label_records(const Graph *graph, const Program *program, const Workloads *workloads);

// Lists the calls that advice may tell a PyPTO user to edit. The graph may be NULL. Release the
// list with VEC_FREE.
ControlRecords control_records(const Graph *graph);
