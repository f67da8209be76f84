// Deals the subgraphs of a vector root, and of the like roots that follow it, into tasks.
//
//     10 subgraphs, vec_nbuffer = 4    =>    tasks of 4, 4 and 2
#pragma once

#include "frontend/lower/merge/relatives.h"

typedef struct {
    const Subgraphs *subgraphs;
    int64_t total, left; // These count subgraphs.
    int64_t per_task;    // A task has at most this many or, if it is 0...
    int64_t tasks_left;  // ...this many tasks share those left evenly.
    Relatives relatives; // Unless it is empty, it gives the order, and no task spans two groups.
    Subgraph next;
} Dealer;

Dealer dealer_for(const FusedGraph *fused, const Subgraphs *subgraphs, uint32_t root);
void dealer_free(Dealer *dealer);

// Returns how many subgraphs the next task has, or 0 after the last. Take that many before asking
// again.
int64_t deal_task(Dealer *dealer);
Subgraph take_subgraph(Dealer *dealer);
