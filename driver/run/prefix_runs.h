// While a kernel is traced, `at` of a computed value has the graph so far compiled and executed.
#pragma once

#include "driver/run/partial.h"
#include "frontend/graph/request.h"

// All that it points to is borrowed.
typedef struct {
    Inputs *inputs;
    ValuesOptions values;
    Map *fills; // A run that needs floats which the kernel withheld names them here, and fails.
} PrefixRuns;

// This is a GraphRunner whose context is a PrefixRuns.
bool run_prefix(void *context, const Graph *graph, uint32_t tensor, Snapshot *snapshot, Diag *diag);
