// The compiler: from a graph to a program.
#pragma once

#include "frontend/graph/graph.h"
#include "frontend/plan/workload.h"

#include <stdio.h>

// Intermediate stages are printed to these. Either may be NULL.
typedef struct {
    FILE *tiles, *tasks;
} LowerDumps;

// The program's first tensors are the graph's, in order; the compiler's workspace follows. It
// borrows nothing from the graph. `dumps` may be NULL, and so may `workloads`, which otherwise
// receives a description of each label if the graph compiles.
Program *lower_graph(const Graph *graph, const Chip *chip, Scheduler scheduler,
                     const LowerDumps *dumps, Workloads *workloads, Diag *diag);
