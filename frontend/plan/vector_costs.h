// Prices the instructions of which one tile of a chain of vector ops is made.
#pragma once

#include "frontend/plan/vector_tile.h"

// The vector unit takes this long over one part of the domain, if each op waits for the last.
int64_t vector_unit_cycles(const Chip *chip, const VectorProblem *problem, const Shape *part);

// Some ops keep each of these busy for so many cycles, if their data is in L2.
typedef struct {
    double load, compute, store, issue;
    double ops; // Moves count too.
    double load_l2, store_l2;
    // These are of the loads that no earlier task of the launch has stored.
    double input_bytes, input_windows; // Their requests fill the port's window so many times.
    double stored_bytes;
} Stages;

typedef struct {
    Stages each;     // Every tile takes these.
    Stages shared;   // A task takes these once, for what all tiles have in common, such as weights.
    double ub_share; // A tile's values take this share of UB at their peak, which may exceed 1.
    double spilled_bytes; // Of a tile's values, so many bytes have to wait in GM.
    int64_t subgraphs, tiles_per_subgraph;
    double fullness; // On average, a tile has this share of a whole one's elements.
} TileCosts;

TileCosts vector_tile_costs(const Chip *chip, const VectorProblem *problem, const Lifetimes *lives,
                            const Shape *tile);
