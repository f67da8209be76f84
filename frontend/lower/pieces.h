// Where the elements of a value really are: views are followed back to tensors and computed values,
// and those are mapped to bytes of GM.
#pragma once

#include "frontend/lower/lowering.h"

// The far side is a row-major index into `source` or, once stored, a byte offset in its storage.
typedef struct {
    NodeId source; // never a view
    Nest nest;
} Piece;

typedef VEC(Piece) PieceVec;

// Pairs a tile laid out by `near_strides` with a region of node `id`.
Nest nest_of_node(const Lowering *lw, NodeId id, const Region *region, const int64_t *near_strides);

// The same for what a region of a transposition takes from its input.
Nest nest_of_transposed(const Lowering *lw, const Node *transpose, const Region *region,
                        const int64_t *near_strides);

// Appends the pieces that make up the elements of `id` that `nest` names.
void find_pieces(const Lowering *lw, NodeId id, const Nest *nest, PieceVec *out);

// Appends the piece's places in GM. Its source is a read, a write or a computed value.
void store_piece(const Lowering *lw, const Piece *piece, PieceVec *out);

// The tensor that holds the node's elements, or the scratch numbered after the tensors.
uint32_t storage_of(const Lowering *lw, NodeId id);

// A region of a matrix, or of a batch of them, as the cube's moves see it: the near side is
// row * row_step + col, where row_step is a whole number of strips and more than any column.
int64_t matrix_row_step(const Region *region);

// Appends the places in GM of that region of an operand.
void find_operand_pieces(const Lowering *lw, NodeId id, const Region *region, PieceVec *out);

// Appends the places to which that region of a product goes. `sink` is a write, or the product
// itself for its scratch.
void find_result_pieces(const Lowering *lw, NodeId product, NodeId sink, const Region *region,
                        PieceVec *out);

// Whether the cube's moves, which start only at the edges of strips, can carry all of it.
bool cube_can_load(const Lowering *lw, NodeId id);
bool cube_can_store(const Lowering *lw, NodeId product, NodeId sink);
