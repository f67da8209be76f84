// Keeps each iteration of a `group` loop on one core set, which is a cube core and its vector
// cores. An iteration goes to the set that has been given the least work so far.
//
//     iteration 0: cube, vector, vector          cube 0, vector 0, vector 1
//     iteration 1: cube, vector, vector    =>    cube 1, vector 2, vector 3
#pragma once

#include "frontend/lower/target.h"
#include "frontend/lower/task_table.h"

typedef struct {
    uint32_t core_set, core; // Both are NO_INDEX for a task that is not pinned.
    uint32_t turn;           // The core set has begun this many instances with cube work by then.
} Pin;

// Returns one entry for each task. The caller frees them.
Pin *pin_group_loops(const Target *target, const TaskTable *table, const Program *program);
