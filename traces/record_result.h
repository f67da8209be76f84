// Storing what a run measured.
#pragma once

#include "traces/record.h"

// This is the part of store_add_run that fills the tables of measurements.
bool store_add_result(Store *store, int64_t run_id, const RunRecord *record, Diag *diag);
