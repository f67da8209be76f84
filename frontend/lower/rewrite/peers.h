// Estimates which products run side by side, so that the planner does not cut each of them up as if
// it had all the cores to itself.
//
// Products are peers if their results are equally large, no submit() lies between them, and equally
// many products lead up to each, so that none can depend on another. A pinned product has no peers.
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/target.h"

// Returns, for each product, how many peers it has, itself included. The caller frees the counts.
uint32_t *count_peers(const Target *target, const Dataflow *flow);
