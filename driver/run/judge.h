// Compiles a graph with the simulator as the judge of the planner's trials.
#pragma once

#include "driver/run/setup.h"
#include "frontend/lower/lower.h"
#include "sim/result.h"
#include "sim/timing/options.h"

// Each trial is a launch on a new device, with L2 as the setup has it. If there were trials and
// `result` is not NULL, it receives the returned program's, as `timing` asks for it. Otherwise it
// is left alone. The rest is as for lower_graph.
Program *lower_with_trials(const Graph *graph, const Setup *setup, LowerOptions options,
                           TimingOptions timing, SimResult *result, Workloads *workloads,
                           Diag *diag);
