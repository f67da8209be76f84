// Keeps only the nodes that some write depends on.
//
//     %0 = read x                   %0 = read x
//     %1 = exp %0             =>    %1 = abs %0
//     %2 = abs %0                   assemble %1 into y
//     assemble %2 into y
#pragma once

#include "frontend/lower/dataflow.h"

// This says whether a write to workspace counts even if nothing reads that tensor afterwards.
typedef enum { TEMPORARIES_KEPT, TEMPORARIES_KEPT_IF_READ } Temporaries;

Dataflow drop_dead_ops(const Dataflow *flow, Temporaries temporaries, Arena *arena);
