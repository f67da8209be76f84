// How long a program takes on its chip, and why: a discrete-event simulation in integer cycles.
// docs/scheduling.md gives the rules.
#pragma once

#include "sim/result.h"

#include <stdatomic.h>

// None but `warm_l2` changes a cycle count.
typedef struct {
    bool warm_l2;              // start with L2 as an identical run would leave it
    bool keep_tasks;           // fill SimResult.tasks, and keep the critical path task by task
    bool timeline;             // fill SimResult.timeline too
    const atomic_bool *cancel; // may be NULL; once it is true, the run fails as "interrupted"
} TimingOptions;

// Simulates a verified program. On success the caller frees `result` with sim_result_free; on
// failure it is left zeroed. Progress goes to `diag`, in tasks.
bool timing_simulate(const Program *program, const TimingOptions *options, SimResult *result,
                     Diag *diag);
