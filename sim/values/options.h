// These say how a value pass runs.
#pragma once

#include "base/host.h"
#include "sim/values/excerpt.h"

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
