// A rule of thumb for vector tiles. It knows what the prices do not: that a chain among others
// should line up with its neighbours, and leave them room.
#pragma once

#include "frontend/plan/vector_tile.h"

// The tile takes whole rows if they fit, leaves room for a second copy, and gives every core an
// equal number of subgraphs.
Shape vec_tile_by_rule(const Chip *chip, const VectorProblem *problem);

// That tile is no wider than this one, which has whole rows unless tall tiles serve better.
Shape vec_tile_limit(const VectorProblem *problem);
