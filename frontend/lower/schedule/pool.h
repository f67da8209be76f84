// The pool of workspace that `max_workspace_kb` gives PyPTO's runtime.
//
// The limit buys room for some number of the largest instance. Values that outlast their instance
// take their room until the stitch window ends, which it does when that is full. The others go
// round a ring, and an instance that takes the bytes of earlier ones waits for them.
//
//     room for 2 of 4 instances    =>    2 waits for 0, and 3 for 1
#pragma once

#include "frontend/lower/target.h"
#include "frontend/lower/task_table.h"

// A scratch is in use from one task to another, which are the same for a spill area.
typedef struct {
    uint32_t first_task, last_task;
} Tenancy;

// Each scratch gets one, while the tasks' arguments still name scratches. The caller frees them.
Tenancy *find_tenancies(const TaskTable *table, const Program *program);

typedef struct {
    int64_t inner_bytes, lasting_bytes;
    // It takes over the ring's bytes from the instances of this range, which may be empty.
    uint32_t first_evicted, end_evicted;
} PoolUse;

typedef struct {
    PoolUse *of_instance; // It is NULL unless a limit above the kernel's least need is in force.
    int64_t inner_bytes, lasting_bytes;
} WorkspacePool;

// The caller frees `of_instance`.
WorkspacePool size_pool(const Target *target, const TaskTable *table, const Program *program);

// Finds whom each instance evicts, once the tasks have windows.
void go_round_pool(const Target *target, WorkspacePool *pool, const TaskTable *table,
                   const Program *program);

// Makes each instance's first tasks wait for the last tasks of those that it evicts. The tasks must
// have been linked.
void add_pool_dependencies(const WorkspacePool *pool, const TaskTable *table, Program *program);
