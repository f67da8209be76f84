#include "frontend/lower/layout/matrices.h"

#include "frontend/lower/layout/indexed.h"

enum { MAX_CHOSEN_ELEMENTS = 1 << 28 };

int64_t matrix_row_step(const Region *region)
{
    return round_up(shape_cols(&region->extent) + 1, BLOCK_BYTES);
}

static Nest matrix_nest(const Dataflow *flow, NodeId id, const Region *region)
{
    // A spare row and column keep modes of different axes from merging.
    Shape spaced = region->extent;
    spaced.extent[spaced.rank - 1] = matrix_row_step(region);
    spaced.extent[spaced.rank - 2]++;
    int64_t tile_strides[MAX_RANK];
    row_major_strides(&spaced, tile_strides);
    return nest_of_node(flow, id, region, tile_strides);
}

void find_operand_pieces(const Dataflow *flow, NodeId id, const Region *region, PieceVec *out)
{
    const Nest nest = matrix_nest(flow, id, region);
    const size_t first = out->count;
    find_pieces(flow, id, &nest, out);
    const size_t end = out->count;
    for (size_t i = first; i < end; i++) {
        const Piece piece = out->items[i];
        if (node_at(flow, piece.source)->kind == NODE_INDEX_SELECT)
            VEC_PUSH(out, piece);
        else
            locate_piece(flow, &piece, out);
    }
    drop_pieces(out, first, end);
}

void find_result_pieces(const Dataflow *flow, NodeId product, NodeId sink, const Region *region,
                        PieceVec *out)
{
    locate_piece(flow, &(Piece){sink, matrix_nest(flow, product, region)}, out);
}

static bool lies_in_strips(const Dataflow *flow, const Piece *piece, int64_t strip_cols)
{
    const Node *source = node_at(flow, piece->source);
    return !node_is_generated(source) &&
           nest_is_rows(&piece->nest, 1, dtype_bytes(source->dtype), strip_cols);
}

static bool chosen_rows_lie_in_strips(const Dataflow *flow, const Piece *piece, int64_t strip_cols)
{
    IndexedPieces parts = {0};
    find_indexed_pieces(flow, piece, &parts);
    bool movable = true;
    VEC_EACH (part, &parts)
        movable = movable && indexed_piece_is_rows(part, 1, BLOCK_BYTES / strip_cols, strip_cols);
    VEC_FREE(&parts);
    return movable;
}

bool cube_can_load(const Dataflow *flow, NodeId id, bool by_indices_too)
{
    const Node *node = node_at(flow, id);
    const int64_t strip_cols = BLOCK_BYTES / dtype_bytes(node->dtype);
    // Positions among the indices are multiplied by the operand's size, and must not overflow.
    by_indices_too = by_indices_too && shape_elements(&node->extent) <= MAX_CHOSEN_ELEMENTS;
    PieceVec pieces = {0};
    find_operand_pieces(flow, id, &(Region){.extent = node->extent}, &pieces);
    bool movable = true;
    VEC_EACH (piece, &pieces)
        movable =
            movable && (by_indices_too && node_at(flow, piece->source)->kind == NODE_INDEX_SELECT
                            ? chosen_rows_lie_in_strips(flow, piece, strip_cols)
                            : lies_in_strips(flow, piece, strip_cols));
    VEC_FREE(&pieces);
    return movable;
}

bool cube_can_store(const Dataflow *flow, NodeId product, NodeId sink)
{
    const Node *node = node_at(flow, product);
    PieceVec pieces = {0};
    find_result_pieces(flow, product, sink, &(Region){.extent = node->extent}, &pieces);
    bool movable = true;
    VEC_EACH (piece, &pieces)
        movable = movable && lies_in_strips(flow, piece, L0C_STRIP_COLS);
    VEC_FREE(&pieces);
    return movable;
}
