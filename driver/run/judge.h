// Compiles a graph with the simulator as the judge of the planner's trials.
#pragma once

#include "driver/run/result_cache.h"
#include "driver/run/setup.h"
#include "frontend/lower/lower.h"

// Set the first three. The caller frees `best`.
typedef struct {
    const Setup *setup; // Each trial is a launch on a new device, with L2 as this has it.
    TimingOptions timing;
    ResultCache *results; // It may be NULL.
    SimResult best;       // It is the returned program's, or has no cycles if there was no trial.
} Judging;

// The rest is as for lower_graph.
Program *lower_with_trials(const Graph *graph, Judging *judging, LowerOptions options,
                           Workloads *workloads, Diag *diag);
