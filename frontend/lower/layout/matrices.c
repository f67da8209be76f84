#include "frontend/lower/layout/matrices.h"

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
    PieceVec pieces = {0};
    find_pieces(flow, id, &nest, &pieces);
    VEC_EACH (piece, &pieces)
        locate_piece(flow, piece, out);
    VEC_FREE(&pieces);
}

void find_result_pieces(const Dataflow *flow, NodeId product, NodeId sink, const Region *region,
                        PieceVec *out)
{
    locate_piece(flow, &(Piece){sink, matrix_nest(flow, product, region)}, out);
}

// It frees the pieces.
static bool lie_in_strips(const Dataflow *flow, PieceVec *pieces, DType dtype, int64_t strip_cols)
{
    bool movable = true;
    VEC_EACH (piece, pieces)
        movable = movable && !node_is_generated(node_at(flow, piece->source)) &&
                  nest_is_rows(&piece->nest, 1, dtype_bytes(dtype), strip_cols);
    VEC_FREE(pieces);
    return movable;
}

bool cube_can_load(const Dataflow *flow, NodeId id)
{
    const Node *node = node_at(flow, id);
    PieceVec pieces = {0};
    find_operand_pieces(flow, id, &(Region){.extent = node->extent}, &pieces);
    return lie_in_strips(flow, &pieces, node->dtype, BLOCK_BYTES / dtype_bytes(node->dtype));
}

bool cube_can_store(const Dataflow *flow, NodeId product, NodeId sink)
{
    const Node *node = node_at(flow, product);
    PieceVec pieces = {0};
    find_result_pieces(flow, product, sink, &(Region){.extent = node->extent}, &pieces);
    return lie_in_strips(flow, &pieces, node->dtype, L0C_STRIP_COLS);
}
