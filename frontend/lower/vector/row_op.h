// What the compiler must know of one kind of row op. Fusing, tiling and fetching are the same for
// all of them. A row op must fit UB with one element of each other axis; rewrite/ cuts longer ones
// into several.
#pragma once

#include "frontend/lower/vector/tiles.h"
#include "frontend/plan/vector_tile.h"

// Appends the instructions that make a tile of `extent`, and returns it. It and the tiles of the
// inputs are whole along the node's axis. An input may be 1 on another axis, to be broadcast, and a
// scalar's tile has rank 0 and starts with an immediate. Scratch is any further new_tile.
typedef Tile RowOpEmitter(VectorDraft *draft, const Node *node, const Tile *inputs,
                          const Shape *extent);

// Completes the planner's picture of the op, which has its operands and its result. It sets the
// opcode that takes most of the time and, where needed, the domain, the passes and the scratch.
typedef void RowOpDescriber(const Node *node, VectorOp *op);

typedef struct {
    RowOpEmitter *emit;
    RowOpDescriber *describe;
} RowOpInfo;
