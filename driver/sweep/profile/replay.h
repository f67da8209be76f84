// Validates a profile: simulates a sample of its ops in order on one device, and stores a sweep
// with a row for each op that has a kernel. If an `l2` setting is given, each op runs alone.
#pragma once

#include "driver/sweep/profile/sampling.h"
#include "driver/sweep/sweep.h"

// Fails if the store does, or if cancelled. A replay that the store holds is not made again.
bool profile_replay(const Configs *configs, int64_t budget, const RunOptions *options, Store *store,
                    SweepTally *tally, Diag *diag);
