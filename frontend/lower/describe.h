// Records what the compiler decided, in the program's labels for reports, and in workloads for the
// planner.
//
//     label "mm", with cube_tile auto   =>   label "mm", with cube_tile 128x64x256 and split_k=2
#pragma once

#include "frontend/lower/merge/subgraphs.h"
#include "frontend/lower/task_table.h"
#include "frontend/plan/workload.h"

// The caller frees the workloads.
Workloads describe_labels(const FusedGraph *fused, const Subgraphs *subgraphs,
                          const TaskTable *table, Program *program);
