// Puts each task in a stitch window. submit() ends a window under every scheduler. Where the
// target limits windows, and stitch_function_max_num is 2:
//
//     instances 0 1 2, submit, 3 4   =>   windows {0 1} {2} {3 4}
#pragma once

#include "frontend/lower/schedule/pool.h"
#include "frontend/lower/target.h"
#include "frontend/lower/task_table.h"

// The iterations of a parallel loop share one window of the program, so that their tasks are linked
// as if all were open at once. Program.iterations says where the runtime cuts it.
void assign_windows(const Target *target, const TaskTable *table, const WorkspacePool *pool,
                    Program *program);
