// Spreads independent work over host threads.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Returns how many threads parallel_for would use, which is at least 1.
int32_t parallel_workers(int32_t jobs, size_t count);

// `worker` is below parallel_workers(), and no two calls with the same one run at once.
typedef void ParallelBody(void *context, size_t index, int32_t worker);

// Calls `body` for each index below `count`, handed out in ascending order to at most `jobs`
// threads (0 for every core), the caller's among them. Returns when all calls have.
void parallel_for(int32_t jobs, size_t count, ParallelBody *body, void *context);
