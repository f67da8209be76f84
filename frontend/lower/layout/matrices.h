// Where the cube's moves find the parts of a matrix in GM.
//
// In these pieces, the tile offset of an element is row * row_step + col, where row_step is a whole
// number of strips and more than any column. A region may be of a batch of matrices.
#pragma once

#include "frontend/lower/layout/pieces.h"

int64_t matrix_row_step(const Region *region);

// Appends the places in GM of that region of an operand. The pieces of an index_select have no such
// place, and are left for find_indexed_pieces.
void find_operand_pieces(const Dataflow *flow, NodeId id, const Region *region, PieceVec *out);

// Appends the places to which that region of a product goes. `sink` is a write, or the product
// itself for its scratch.
void find_result_pieces(const Dataflow *flow, NodeId product, NodeId sink, const Region *region,
                        PieceVec *out);

// These tell whether the cube's moves, which start only at the edges of strips, can carry all of
// it.
bool cube_can_load(const Dataflow *flow, NodeId id, bool by_indices_too);
bool cube_can_store(const Dataflow *flow, NodeId product, NodeId sink);

// Tells whether the product has input `index` (MATMUL_A, ...), and must load it from GM.
static inline bool product_loads_input(const Dataflow *flow, const Node *product, uint32_t index)
{
    const NodeId input = product->inputs[index];
    return input != NO_INDEX && node_at(flow, input)->kind != NODE_SCALAR;
}
