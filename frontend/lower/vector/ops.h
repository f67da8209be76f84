// Writes the instructions of vector subgraphs. Each tile that must be stored is computed on demand
// from the tiles that it needs, and no tile is made twice in one task.
#pragma once

#include "frontend/lower/layout/pieces.h"
#include "frontend/lower/layout/region.h"
#include "frontend/lower/vector/tiles.h"

// A part is some elements that are already in UB, and where they go in a new tile.
typedef struct {
    Operand from;
    Nest nest;
} Part;

// It serves one task after another, and keeps its memory.
typedef struct {
    VectorDraft draft;
    uint32_t root; // The task belongs to this cluster.
    VEC(Tile) tiles;
    Map tile_index;

    // These are stacks. A tile that is being collected has its entries below those of the tiles
    // that it waits for.
    PieceVec pieces;
    VEC(Part) parts;
    PieceVec places; // One piece lies here in GM.
} VectorTask;

// Computes one of the op's own tiles, and stores it wherever it goes.
void emit_stored_tile(VectorTask *task, NodeId id, const Region *region);

// Empties the draft for the next task.
void vector_task_clear(VectorTask *task);
void vector_task_free(VectorTask *task);
