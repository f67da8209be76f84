// Tells which tasks the runtime schedules as iterations of a parallel loop.
#pragma once

#include "frontend/lower/target.h"
#include "frontend/lower/task_table.h"

static inline uint32_t parallelism_of(const TaskTable *table, uint32_t task)
{
    return (uint32_t)facts_of(table, task)->tuning->option[OPTION_DEVICE_SCHED_PARALLELISM];
}

// Returns 0 for a task that is scheduled in the usual way.
static inline uint32_t parallel_iteration_of(const Target *target, const TaskTable *table,
                                             uint32_t task)
{
    return target->traits->limits_windows && parallelism_of(table, task) > 1
               ? instance_of_task(table, task)->parallel_iteration
               : 0;
}
