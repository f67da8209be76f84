// Tells the planner what else a launch holds, so that it knows which costs an op can avoid. A lone
// product may save time by starting fewer cores; one that a vector op follows cannot.
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/target.h"

typedef struct {
    int64_t products;
    int64_t vector_elements; // All the vector ops together step through so many.
} Census;

Census take_census(const Dataflow *flow);

// The product has so many peers, itself included.
Conditions product_conditions(const Target *target, const Census *census, int64_t peers);

// The chain's ops together step through so many elements.
Conditions chain_conditions(const Target *target, const Census *census, int64_t elements);

// Returns the node's part of `vector_elements`.
int64_t vector_elements_of(const Dataflow *flow, const Node *node);
