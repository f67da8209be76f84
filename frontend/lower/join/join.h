// Makes one task of several of an instance that depend on each other, where PyPTO would have made
// one subgraph of them. They then run one after another, and still pass their values through GM.
//
//     task 0: c = a @ b
//     task 1: e = c @ d, after 0    =>    task 0: c = a @ b, barrier, e = c @ d
#pragma once

#include "frontend/lower/task_table.h"

// The tasks must have no window, dependency or core yet. It fails if the host has no room for the
// new routines.
bool join_tasks(TaskTable *table, Program *program, Diag *diag);
