// A run may have a limit in cycles. It is abandoned as soon as the work that is left cannot end
// within that, even if no pipe ever waits again.
#pragma once

#include "sim/timing/engine.h"

typedef struct Limit Limit;

// Returns NULL if the run has no limit. The other functions then do nothing.
Limit *limit_new(const Engine *engine);
void limit_free(Limit *limit);

// Under the static scheduler, a core starts a task. The rest of its list is still to come.
void limit_start_task(Engine *engine, uint32_t task);

// An AICPU posts a task. Those that it has yet to post cannot start before now.
void limit_post_task(Engine *engine, uint32_t task);
