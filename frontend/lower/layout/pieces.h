// Where the elements of a value really are: views are followed back to tensors and computed values,
// and those are mapped to bytes of GM.
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/layout/nest.h"

// A piece is the part of a tile that comes from one node and that one nest describes. Its source
// offsets are row-major indices into that node or, after locate_piece, bytes of the node's storage.
typedef struct {
    NodeId source; // It is never a view.
    Nest nest;
} Piece;

typedef VEC(Piece) PieceVec;

// Returns the box of its tensor that a read or an assemble names.
Region region_of_access(const Node *access);

// Pairs a tile laid out by `tile_strides` with a region of node `id`.
Nest nest_of_node(const Dataflow *flow, NodeId id, const Region *region,
                  const int64_t *tile_strides);

// Does the same for an input of `node`. If that is a transposition, the region is of its result.
Nest nest_of_input(const Dataflow *flow, const Node *node, uint32_t input, const Region *region,
                   const int64_t *tile_strides);

// Returns the elements of a bitcast's input that hold the bytes of this region of its result.
Region bitcast_input_region(const Dataflow *flow, const Node *bitcast, const Region *region);

// Appends the pieces that make up the elements of `id` that `nest` names.
void find_pieces(const Dataflow *flow, NodeId id, const Nest *nest, PieceVec *out);

// Counts the pieces of all of `id`, without keeping them. It stops at one more than `limit`.
int64_t count_pieces(const Dataflow *flow, NodeId id, int64_t limit);

// Appends the piece with source offsets that are row-major indices into its storage: the tensor
// that its source names, or else its scratch. An indexed store's are such already.
void place_in_storage(const Dataflow *flow, const Piece *piece, PieceVec *out);

// Returns the type of that storage.
TensorType storage_type(const Dataflow *flow, NodeId id);

// Appends the piece's places in GM. Its source is a read, a write or a computed value.
void locate_piece(const Dataflow *flow, const Piece *piece, PieceVec *out);

// Follows the piece through views to its place in GM. It fails unless that is in ND order, and
// every step on the way leaves the nest whole. A generated value counts as lying in a scratch.
bool locate_uncut(const Dataflow *flow, Piece *piece);

// Removes the pieces from `first` up to `end`, and keeps the order of the rest.
void drop_pieces(PieceVec *pieces, size_t first, size_t end);
