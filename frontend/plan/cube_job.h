// What the planner is asked about a product.
#pragma once

#include "frontend/plan/conditions.h"
#include "frontend/plan/cube_tile.h"

// A product, and the part of a chip that it shares with its peers.
typedef struct {
    const Chip *chip;
    const MatmulProblem *problem;
    int64_t cores;
    int64_t peers; // So many like products run side by side, itself included.
    Conditions conditions;
    // It keeps the prices of instructions, which a search meets again and again. Searches for one
    // product may share it; matmul_shortlist supplies one if it is NULL.
    struct KnownPrices *known;
} CubeJob;
