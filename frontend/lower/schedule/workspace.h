// Gives the scratches addresses. Those made at one line of the kernel share a workspace tensor, and
// take turns in its slots.
//
//     window 0: scratches 0 and 1          tmp_line7 + 0, tmp_line7 + 4096
//     window 1: scratch 2            =>    tmp_line7 + 0
#pragma once

#include "frontend/lower/schedule/pins.h"
#include "frontend/lower/schedule/pool.h"

// Fails if the tensors and the workspace together exceed the chip's HBM.
bool place_workspace(const Target *target, const TaskTable *table, const Pin *pins,
                     const WorkspacePool *pool, Program *program, Diag *diag);
