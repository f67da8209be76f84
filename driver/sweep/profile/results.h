// What a replay has found, and how it is stored.
#pragma once

#include "driver/sweep/configs.h"
#include "driver/sweep/profile/sampling.h"
#include "traces/store.h"

typedef struct {
    Status status;
    const char *error; // It is NULL unless the launch failed.
    int64_t run_id;
    double time_us; // It is 0 unless the launch succeeded.
} SampleResult;

typedef struct {
    const Configs *configs;
    const Sampling *sampling;
    SampleResult *by_attempt[ATTEMPT_COUNT]; // Each follows the samples.
} ReplayResults;

// Adds the sweep's rows, and the totals of each operator.
bool results_store(const ReplayResults *results, int64_t sweep_id, Store *store, Diag *diag);
