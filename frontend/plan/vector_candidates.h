// Lists the vector tiles that are worth trying for a label, with their prices.
#pragma once

#include "frontend/plan/workload.h"

typedef struct {
    Shape tile; // It lies over the problem's domain.
    double cycles;
} VectorCandidate;

typedef VEC(VectorCandidate) VectorCandidates;

// Prices the label as if it stated this tile.
VectorCandidate vector_candidate(const Chip *chip, const VectorWorkload *work, const Shape *tile);

// With each of these, the workload's chain fits UB; the label's other chains may not. Release them
// with VEC_FREE.
VectorCandidates vector_candidates(const Chip *chip, const VectorWorkload *work);

// Spells a candidate's tile as a setting would.
ShortText vector_candidate_text(const VectorWorkload *work, const VectorCandidate *candidate);
