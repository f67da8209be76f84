// Finds the rows that an earlier attempt at a sweep has settled, without opening each one's kernel.
#pragma once

#include "driver/run/run.h"
#include "driver/sweep/configs.h"
#include "traces/sweeps.h"

// A row is settled if running it again could only give what the store holds.
typedef enum { ROW_OPEN, ROW_SETTLED_OK, ROW_SETTLED_FAULT, ROW_SETTLED_ILLEGAL } RowState;

// `states` has a zeroed entry for each row of the shard. Fails only if the store does.
bool find_settled_rows(const Configs *configs, int64_t sweep_id, Shard shard,
                       const RunOptions *options, Store *store, RowState *states, Diag *diag);
