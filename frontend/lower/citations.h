// Enters the kernel line and the label of each working node in the program, so that instructions
// and tasks can cite them by number.
//
//     %2 = exp %1, at k.lua:7 under "norm"   =>   %2 has site 0 and label 0
#pragma once

#include "frontend/lower/dataflow.h"

typedef struct {
    uint32_t site, label;
} Citation;

// Returns one entry for each node. The caller frees them.
Citation *cite_ops(const Dataflow *flow, Program *program);
