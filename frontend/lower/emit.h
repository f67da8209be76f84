// Merges the subgraphs of each root cluster into tasks, and adds the tasks and their
// routines to the program. Only a task that is unlike all before it has its buffers placed and its
// flags added; the others share a routine.
//
//     vector cluster: exp of [300, 64],          task 0: vector0(x + 0, y + 0)
//     in bands of [128, 64]               =>     task 1: vector0(x + 32768, y + 32768)
//                                                task 2: vector1(x + 65536, y + 65536)
#pragma once

#include "frontend/lower/merge/subgraphs.h"
#include "frontend/lower/task_table.h"

// Fails if a tile does not fit UB or a task is too long. Either way, the caller frees `table`.
bool emit_tasks(const FusedGraph *fused, const Subgraphs *subgraphs, Program *program,
                TaskTable *table, Diag *diag);
