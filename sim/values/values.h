// The value pass computes a program's results by executing its instructions on byte-addressed
// buffers.
#pragma once

#include "base/host.h"
#include "isa/program.h"
#include "sim/values/report.h"

#include <stdatomic.h>

// Zero-initialised, it runs as fast as the host allows. Nothing here changes a result's bits.
typedef struct {
    int32_t jobs;              // So many host threads run, or one for each core if it is 0.
    bool watch;                // It fills in the report, which is slower.
    const atomic_bool *cancel; // It may be NULL; once it is true, the run fails as "interrupted".

    // The rest are for tests.
    bool poison;     // Workspace, and local buffers before each task, hold NaN.
    bool scalar;     // It uses the element-by-element definitions instead of the vectorised code.
    bool limit_simd; // It uses nothing above `simd`.
    SimdLevel simd;
} ValuesOptions;

// Returns the host memory that a run needs: every tensor, workspace included, and the threads'
// buffers.
int64_t values_memory_bytes(const Program *program, int32_t jobs);

// Runs a verified program. `tensors` has an entry for each of the program's, allocated and filled
// by the caller, except that workspace entries are ignored: workspace is allocated here. `report`
// starts zeroed, and may be NULL unless `watch`. Fails only if the host has no room, or if
// cancelled.
bool values_run(const Program *program, HostTensor *tensors, const ValuesOptions *options,
                ValuesReport *report, Diag *diag);
