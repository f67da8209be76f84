// The results of recent launches. Many settings change nothing in a program, so a sweep, a tune and
// the planner's trials often come upon one that they have simulated.
#pragma once

#include "sim/device.h"

// Threads may share one. Which results it holds changes no outcome.
typedef struct ResultCache ResultCache;

ResultCache *result_cache_new(void);
void result_cache_free(ResultCache *cache);

// Gives what device_launch_alone would. `cache` may be NULL.
bool result_cache_launch(ResultCache *cache, const Program *program, L2Start start,
                         const TimingOptions *options, SimResult *result, Diag *diag);
