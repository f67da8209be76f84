// Turns the pieces of an index_select or an indexed store into indexed moves, for either kind of
// core. Their GM addresses count from the start of the storage, until make_addresses_relative.
#pragma once

#include "frontend/lower/layout/indexed.h"
#include "frontend/lower/routine/arguments.h"

typedef struct {
    const FusedGraph *fused;
    Arguments *args;
    InstrVec *out;
    Operand local; // The tile starts here, in UB or L1.
    // A store has its indices in UB, in a row that starts with the one at this position. A load
    // reads them from GM.
    Operand indices;
    int64_t first_position;
} IndexedMover;

// One transfer moves `count` elements, which in NZ order lie in strips so far apart. In ND order
// `strip_bytes` is 0.
typedef struct {
    int64_t count, strip_bytes;
} Columns;

// Removes the modes that one transfer covers. In the tile, elements are `tile_unit` apart.
Columns take_indexed_columns(const Dataflow *flow, IndexedPiece *piece, int64_t tile_unit);

// The piece has had its columns taken, and its tile offsets must be bytes of the local operand.
void emit_indexed_moves(const IndexedMover *mover, IndexedPiece piece, Columns columns);
