// Orders in which a program's tasks, and a routine's instructions, can run one at a time.
#pragma once

#include "isa/program.h"

// Every task, each after its dependencies, after earlier windows and, under SCHED_STATIC, after the
// tasks before it on its core. That is the list's own order wherever it can be. The caller frees
// it. NULL, with a fault, if tasks wait for each other in a cycle.
uint32_t *program_task_order(const Program *program, Diag *diag);

// A wait_flag may be listed before its set_flag, and then the list is not an order in which the
// instructions can run. This returns one that is, for the caller to free, or NULL if the list's own
// will do. The routine must be free of deadlock.
uint32_t *routine_run_order(const Routine *routine);
