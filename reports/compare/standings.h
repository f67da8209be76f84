// Ranks each row of a sweep that ran, among those of the same problem. docs/reports.md says what
// makes a problem. All the rows of a tune are one.
#pragma once

#include "traces/sweeps.h"

// These are the columns of the answer. Problems count from 1, in the order of the input.
enum {
    STANDING_POSITION,
    STANDING_RUN_ID,
    STANDING_PROBLEM,
    STANDING_RANK,
    STANDING_BEST_US, // of its problem
    STANDING_PROBLEM_COUNT,
};

// Selects the `limit` rows with the best ranks, or all if that is -1, by problem and then by rank.
Query standings_open(Store *store, int64_t sweep_id, Shard shard, int64_t limit, Diag *diag);
