// Takes one kernel through the simulator's two passes, timing and values.
#pragma once

#include "driver/run/state.h"

// Compiles it, and makes the passes that its options ask for.
bool simulate_kernel(Run *run, Diag *diag);

// A sequence takes these steps itself. The job borrows from the run.
ExecutionJob run_execution_job(Run *run);
bool run_compute_values(Run *run, Diag *diag); // This also judges them.
bool run_judge_values(Run *run, Diag *diag);
