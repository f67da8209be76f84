// Loads and stores a vector core's tiles at places that indices choose.
#pragma once

#include "frontend/lower/layout/pieces.h"
#include "frontend/lower/vector/draft.h"

// The piece's source is an index_select, and its tile starts at `to`.
void draft_indexed_load(VectorDraft *draft, const Piece *piece, Operand to);

// The piece's source is an indexed store. `indices` is a row in UB that holds those which the piece
// needs, from this position on.
void draft_indexed_store(VectorDraft *draft, const Piece *piece, Operand from, Operand indices,
                         int64_t first_position);
