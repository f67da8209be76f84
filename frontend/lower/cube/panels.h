// What a tile loads, and which tiles load the same.
#pragma once

#include "frontend/lower/cube/task.h"
#include "frontend/lower/layout/pieces.h"
#include "frontend/lower/routine/emitter.h"

// A panel is all the blocks of one side that a tile loads. Tiles may share one.
typedef struct {
    IndexVec panel_of; // Each tile has an entry.
    uint32_t count;
} Panels;

// The caller frees `panel_of`.
Panels find_panels(const FusedGraph *fused, const CubeShape *shape, const ResultTiles *tiles,
                   Side side);

int64_t panel_bytes(const CubeShape *shape, Side side);

// Neighbouring tiles often use the same part of an input, so its pieces are kept. Zero-initialise
// it, and free `pieces`.
typedef struct {
    NodeId input;
    Region region;
    PieceVec pieces;
} InputPieces;

// Finds the pieces of input `index` (MATMUL_A, ...) that the tile uses over all of K.
void find_input_pieces(const FusedGraph *fused, const CubeShape *shape, const ResultTile *tile,
                       uint32_t index, InputPieces *found);

bool is_chosen_by_indices(const FusedGraph *fused, const Piece *piece);

// Appends all that a nest is, with its source offset counted from `base_bytes`.
void push_nest_words(RoutineKey *key, const Nest *nest, int64_t base_bytes);
