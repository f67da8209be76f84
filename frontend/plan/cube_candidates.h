// Lists the legal cube tiles that are worth trying for a label, with their prices.
#pragma once

#include "frontend/plan/workload.h"

typedef struct {
    MatmulPlan plan; // The compiler would make this of the tile.
    double cycles;
} CubeCandidate;

typedef VEC(CubeCandidate) CubeCandidates;

// Prices the label as if it stated this tile, which must be legal. All zeros stand for `auto`.
CubeCandidate cube_candidate(const Chip *chip, const CubeWorkload *work, const CubeTile *tile);

// The quickest comes first. Release them with VEC_FREE.
CubeCandidates cube_candidates(const Chip *chip, const CubeWorkload *work);

// Lists only tiles whose L1 block has the m and n of their L0 piece, as PyPTO's have.
CubeCandidates cube_candidates_of_l0_blocks(const Chip *chip, const CubeWorkload *work);
