// Computes a program's results by executing its instructions on byte-addressed buffers.
#pragma once

#include "base/host.h"
#include "isa/program.h"

#include <stdatomic.h>

// Zero-initialised, it runs as fast as the host allows. Nothing here changes a result's bits.
typedef struct {
    int32_t jobs;              // host threads; 0 for every core
    bool watch;                // fill in the report; slower
    const atomic_bool *cancel; // may be NULL; once it is true, the run fails as "interrupted"

    // For tests.
    bool poison;     // workspace, and local buffers before each task, hold NaN
    bool scalar;     // use the element-by-element definitions instead of the vectorised code
    bool limit_simd; // use nothing above `simd`
    SimdLevel simd;
} ValuesOptions;

// The first instruction, in task order, at which something happened.
typedef struct {
    bool happened;
    uint32_t task, instr;
    Site site;
    ShortText what; // "vdiv gave inf from 1 and 0", "vcast wrapped 300 to 44 in int8"
} ValueEvent;

typedef struct {
    ValueEvent not_finite; // a NaN or an infinity was computed from finite values, or else loaded
    VEC(ValueEvent) wraps; // integer casts that wrapped: the first of each kernel line
} ValuesReport;

void values_report_free(ValuesReport *report);

// The host memory that a run needs: every tensor, workspace included, and the threads' buffers.
int64_t values_memory_bytes(const Program *program, int32_t jobs);

// Runs a verified program. `tensors` has an entry for each of the program's, allocated and filled
// by the caller, except that workspace entries are ignored: workspace is allocated here. `report`
// starts zeroed, and may be NULL unless `watch`. Fails only if the host has no room, or if
// cancelled.
bool values_run(const Program *program, HostTensor *tensors, const ValuesOptions *options,
                ValuesReport *report, Diag *diag);

// For each row (run along the last axis) of a tensor, whether any instruction writes into it.
// Release with free().
uint8_t *values_written_rows(const Program *program, uint32_t tensor);
