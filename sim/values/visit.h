// A visit is one task's stay on a core.
//
// A verified program gives the same bytes in every order that it permits. So a task runs whole, on
// any host thread, with that thread's own local buffers, and flags and barriers need no work.
// The parts of a fused task take turns on one thread, each with buffers of its own.
#pragma once

#include "sim/values/machine.h"
#include "sim/values/schedule.h"

// Its context is the Machine. A fault is left in the core that met it.
TaskBody visit_task;
