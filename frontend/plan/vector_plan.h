// Chooses the vector tile that `auto` means.
#pragma once

#include "frontend/plan/vector_tile.h"

// The tile takes whole rows if they fit, leaves room for a second copy, and gives every core an
// equal number of subgraphs.
Shape vec_tile_auto(const Chip *chip, const VectorProblem *problem);
