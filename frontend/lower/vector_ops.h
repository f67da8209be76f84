// Writes the instructions of vector subgraphs. Each tile that must be stored is computed on demand
// from the tiles that it needs, and no tile is made twice in one task.
#pragma once

#include "frontend/lower/vector_draft.h"

// A box of some value, in a buffer of its own.
typedef struct {
    Operand start;
    Shape extent;
    int64_t reduced; // of a reduction: how much of its axis is in the tile so far
} Tile;

typedef struct {
    VectorDraft draft;
    uint32_t host;
    VEC(Tile) tiles;
    Map tile_index;
} VectorTask;

// Computes one of the op's own tiles, and stores it wherever it goes.
void emit_stored_tile(VectorTask *task, NodeId id, const Region *region);

void vector_task_free(VectorTask *task);
