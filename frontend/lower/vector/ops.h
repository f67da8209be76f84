// Writes the instructions of vector subgraphs. Each tile that must be stored is computed on demand
// from the tiles that it needs, and no tile is made twice in one task.
#pragma once

#include "frontend/lower/layout/region.h"
#include "frontend/lower/vector/tiles.h"

typedef struct {
    VectorDraft draft;
    uint32_t root; // The task belongs to this cluster.
    VEC(Tile) tiles;
    Map tile_index;
} VectorTask;

// Computes one of the op's own tiles, and stores it wherever it goes.
void emit_stored_tile(VectorTask *task, NodeId id, const Region *region);

void vector_task_free(VectorTask *task);
