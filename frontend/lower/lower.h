// The compiler: from a graph to a program.
#pragma once

#include "frontend/graph/graph.h"
#include "frontend/plan/trials.h"
#include "frontend/plan/workload.h"

#include <stdio.h>

// Zero-initialised, it plans by estimates alone, for a cold L2.
typedef struct {
    FILE *tiles, *tasks; // Intermediate stages are printed to these. Either may be NULL.
    bool is_warm;        // The program is planned to find its tensors in L2.
    bool is_prefix;      // The graph is the part of another that leads up to a read-back.
    const Judge *judge;  // Unless it is NULL, it decides among plans whose estimates are close.
    // Unless it is NULL, this keeps what `auto` came to, so that another graph can be planned
    // alike.
    Choices *choices;
} LowerOptions;

// The program's first tensors are the graph's, in order; the compiler's workspace follows. It
// borrows nothing from the graph. `options` may be NULL, and so may `workloads`, which otherwise
// receives a description of each label if the graph compiles.
Program *lower_graph(const Graph *graph, const Chip *chip, Scheduler scheduler,
                     const LowerOptions *options, Workloads *workloads, Diag *diag);
