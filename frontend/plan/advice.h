// Suggests tiles for a label that was compiled with others, and prices the work that none avoids.
#pragma once

#include "frontend/graph/graph.h"
#include "frontend/plan/workload.h"

typedef struct {
    ShortText tile; // A setting spells it so. It is empty if the planner knows of none quicker.
    double saving;  // It should save this share of the label's time on that kind of core.
} TileAdvice;

TileAdvice advise_tile(const Chip *chip, const Workload *workload, CoreKind kind);

// One vector unit needs at least this long for an op's arithmetic, whatever the schedule. Ops that
// only move or reorder elements count as 0.
int64_t least_vector_cycles(const Chip *chip, const Graph *graph, const Node *node);
