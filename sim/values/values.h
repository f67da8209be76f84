// The value pass computes a program's results by executing its instructions on byte-addressed
// buffers.
#pragma once

#include "base/host.h"
#include "isa/program.h"
#include "sim/values/excerpt.h"
#include "sim/values/report.h"

#include <stdatomic.h>

// Zero-initialised, it runs everything as fast as the host allows. Nothing here changes a result's
// bits.
typedef struct {
    int32_t jobs;              // So many host threads run, or one for each core if it is 0.
    bool watch;                // It fills in the report, which is slower.
    const atomic_bool *cancel; // It may be NULL; once it is true, the run fails as "interrupted".
    // Unless it is NULL, only this much executes, and only the tensors that it needs must exist.
    const Excerpt *excerpt;
    bool allows_leaks; // Undefined elements in outputs are only reported, as in an excerpt.

    // The rest are for tests and benchmarks.
    bool poison;     // Workspace, and local buffers before each task, hold NaN.
    bool scalar;     // It executes every instruction as it stands, by its definition.
    bool limit_simd; // It uses nothing above `simd`.
    SimdLevel simd;
} ValuesOptions;

// Returns the host memory that a run needs: its tensors, workspace included, and the threads'
// buffers.
int64_t values_memory_bytes(const Program *program, const ValuesOptions *options);

// Runs a verified program. `tensors` has an entry for each of the program's, allocated and filled
// by the caller, except that workspace entries are ignored: workspace is allocated here. `report`
// starts zeroed, and may be NULL unless `watch`. It fails if the host has no room, if it is
// cancelled, or with a fault that the indices decide: the first in task order, for any `jobs`.
// Last, it fails if an output holds an undefined element.
bool values_run(const Program *program, HostTensor *tensors, const ValuesOptions *options,
                ValuesReport *report, Diag *diag);
