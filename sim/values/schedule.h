// This runs a program's tasks on host threads, as its dependencies and windows allow.
#pragma once

#include "isa/program.h"

// `position` is the task's place in the order; `worker` is as for parallel_for.
typedef void TaskBody(void *context, uint32_t position, int32_t worker);

// It is called while no task runs, once every task of the windows before `window` has ended.
typedef void WindowHook(void *context, uint32_t window);

// Calls `body` once for each entry of `order`, a list from program_task_order. A dependency on a
// signal waits for the task's end, and atomic adds or scatters into the same bytes happen in that
// order. A fused task must run whole in the call for its first part, and not in those for the rest.
void schedule_tasks(const Program *program, const uint32_t *order, int32_t workers, TaskBody *body,
                    WindowHook *opening, void *context, const Diag *diag);
