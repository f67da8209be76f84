// Cuts each instance into segments in which no two accesses to a tensor conflict, so that fusing
// and reordering within a segment keeps the kernel's reads and writes in program order. A read
// whose elements are overwritten before its last use gets a copy, and equal reads of one segment
// become one.
//
//     %0 = read t                   segment 1:  %0 = read t
//     %1 = read x                               %1 = copy %0
//     assemble %1 into t      =>    segment 2:  %2 = read x
//     assemble %0 into y                        assemble %2 into t
//                                               assemble %1 into y
#pragma once

#include "frontend/lower/dataflow.h"

Dataflow cut_segments(const Dataflow *flow, Arena *arena);
