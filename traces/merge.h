// Adding one store's runs and sweeps to another.
#pragma once

#include "traces/store.h"

typedef struct {
    int64_t runs_added, runs_known, sweep_rows_added;
} MergeTally;

// Copies what `into` lacks, all of it or none. Runs and sweeps get new ids there, and the shards of
// one sweep become one sweep. Merging again, or in a circle, adds nothing.
bool store_merge(Store *into, Store *from, MergeTally *tally, Diag *diag);
