// Decides which core runs each task, and in what order. The tasks of `group` loops are
// software-pipelined on the cores to which they are pinned, and the rest are list-scheduled.
//
//     With depth 1, where cube work A feeds vector work B, and that feeds cube work C:
//     A0 B0 C0 A1 B1 C1 A2 B2 C2    =>    cube:   A0 A1 C0 A2 C1 C2
//                                         vector: B0 B1 B2
#pragma once

#include "frontend/lower/schedule/link.h"
#include "frontend/lower/schedule/pins.h"

void assign_cores(const TaskTable *table, const Pin *pins, const TaskPairs *atomic_order,
                  Program *program);
