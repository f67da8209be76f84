// Where the elements of an index_select or an indexed store lie in GM. An element's address is
// where it would lie if its index were 0, plus what the index adds. The first part is found as for
// any other piece, and the second is the same for all the elements.
#pragma once

#include "frontend/lower/layout/pieces.h"

// Index t adds t * row_bytes or, with pages, t / page_rows * page_bytes + t % page_rows *
// row_bytes.
typedef struct {
    int64_t range_rows, row_bytes, page_rows, page_bytes;
} RowSpacing;

// A step advances through the tile, through GM and, in row-major order, through the indices.
typedef struct {
    int64_t count, tile_step, source_step, position_step;
} IndexedMode;

typedef struct {
    NodeId node;    // It is the index_select or the store.
    NodeId storage; // The source offsets are bytes of this node's storage, for an index of 0.
    int64_t tile_offset, source_offset, position;
    int32_t mode_count;
    IndexedMode mode[NEST_MAX_MODES];
} IndexedPiece;

typedef VEC(IndexedPiece) IndexedPieces;

// Fails if the slices of an index_select's data lie unevenly, or not in GM at all. Those of an
// indexed store never do.
bool find_row_spacing(const Dataflow *flow, const Node *node, RowSpacing *spacing);

// Finds where a list of indices lies in GM. It fails unless they lie evenly; `list` then has one
// mode at most.
bool find_index_list(const Dataflow *flow, NodeId id, Piece *list);

// Appends the parts of a piece whose source is an index_select or an indexed store.
void find_indexed_pieces(const Dataflow *flow, const Piece *piece, IndexedPieces *out);

// Tells whether the tile is made of rows that start at multiples of `alignment`, and whose
// elements, `tile_unit` apart, follow each other in GM under one index.
bool indexed_piece_is_rows(const IndexedPiece *piece, int64_t tile_unit, int64_t element_bytes,
                           int64_t alignment);

// Returns how many consecutive elements of the value share an index, if it is an index_select or a
// view that starts with one, and otherwise 0.
int64_t elements_per_index(const Dataflow *flow, NodeId id);
