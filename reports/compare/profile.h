// What a replayed profile shows: how much of it was simulated, how well, and where time is to gain.
#pragma once

#include "traces/store.h"

#include <stdio.h>

// The summary and the page share these queries. In each, ?1 is the sweep, and the rows with the
// most time come first.
extern const char profile_totals_sql[], profile_types_sql[], profile_skipped_sql[],
    profile_gains_sql[], profile_operators_sql[];

// Prints a summary that fits a screen.
bool profile_print(FILE *out, Store *store, int64_t sweep_id, bool colour, Diag *diag);
