// Estimates which products run side by side, so that the planner does not cut each of them up as if
// it had all the cores to itself.
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/target.h"

// Returns, for each product, how many peers it has, itself included. The caller frees the counts.
uint32_t *count_peers(const Target *target, const Dataflow *flow);
