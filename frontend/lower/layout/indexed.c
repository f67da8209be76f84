#include "frontend/lower/layout/indexed.h"

#include "frontend/graph/indexed.h"

static int32_t indexed_axis(const Node *node)
{
    return node_is_write(node) ? node->indexed_axis : node->axis;
}

// Returns what the indices choose from.
static AxisSplit range_of(const Dataflow *flow, const Node *node)
{
    return node_is_write(node)
               ? indexed_store_range(flow->graph, node)
               : split_at_axis(&node_at(flow, node->inputs[INDEXED_DATA])->extent, node->axis);
}

// The slices are `step` elements apart in row-major order, and `slice` names the first one's.
static bool space_rows(const TensorType *type, const Nest *slice, int64_t step, RowSpacing *spacing)
{
    spacing->row_bytes = step * dtype_bytes(type->dtype);
    if (type->layout == LAYOUT_ND)
        return true;
    const NzGeometry nz = nz_geometry(type);
    const int64_t matrix_elements = nz.rows * nz.cols;
    if (step % matrix_elements == 0) {
        spacing->row_bytes = step / matrix_elements * nz.matrix_bytes;
        return true;
    }
    // Otherwise the slice must lie in the same row of whichever matrices it touches.
    int64_t last_col = slice->source_offset % nz.cols;
    for (int32_t i = 0; i < slice->mode_count; i++)
        last_col += (slice->mode[i].count - 1) * (slice->mode[i].source_step % matrix_elements);
    if (step % nz.cols != 0 || last_col >= nz.cols)
        return false;
    const int64_t first_row = slice->source_offset / nz.cols % nz.rows, row_step = step / nz.cols;
    spacing->row_bytes = row_step * BLOCK_BYTES;
    if (first_row + (spacing->range_rows - 1) * row_step < nz.rows)
        return true;
    spacing->page_rows = nz.rows;
    spacing->page_bytes = nz.matrix_bytes;
    return first_row == 0 && row_step == 1;
}

// Takes the indexed axis, which is the outermost mode of the tile, out of the piece's nest.
static bool space_piece(const Dataflow *flow, const Piece *piece, int64_t axis_step,
                        RowSpacing *spacing)
{
    Nest slice = piece->nest;
    int64_t step = 0;
    if (spacing->range_rows > 1) {
        const Mode axis = slice.mode[0];
        if (slice.mode_count == 0 || axis.tile_step != axis_step ||
            axis.count != spacing->range_rows)
            return false;
        step = axis.source_step;
        slice.mode[0] = slice.mode[--slice.mode_count];
    }
    const TensorType type = storage_type(flow, piece->source);
    return space_rows(&type, &slice, step, spacing);
}

bool find_row_spacing(const Dataflow *flow, const Node *node, RowSpacing *spacing)
{
    const AxisSplit range = range_of(flow, node);
    *spacing = (RowSpacing){.range_rows = range.length};
    // The axis takes so long a step that it can merge with no other mode.
    const int64_t axis_step = 2 * range.outer * range.inner + 1;
    Nest whole = {.mode_count = 3,
                  .mode = {{range.length, axis_step, range.inner},
                           {range.outer, range.inner, range.length * range.inner},
                           {range.inner, 1, 1}}};
    nest_normalise(&whole);
    if (node_is_write(node)) {
        const Piece piece = {(NodeId)(node - flow->nodes.items), whole};
        return space_piece(flow, &piece, axis_step, spacing);
    }
    PieceVec pieces = {0}, stored = {0};
    find_pieces(flow, node->inputs[INDEXED_DATA], &whole, &pieces);
    bool is_even = true;
    VEC_EACH (piece, &pieces) {
        is_even = is_even && !node_is_generated(node_at(flow, piece->source));
        place_in_storage(flow, piece, &stored);
    }
    for (size_t i = 0; is_even && i < stored.count; i++) {
        RowSpacing own = {.range_rows = range.length};
        is_even = space_piece(flow, &stored.items[i], axis_step, &own) &&
                  (i == 0 || memcmp(&own, spacing, sizeof own) == 0);
        *spacing = own;
    }
    VEC_FREE(&stored);
    VEC_FREE(&pieces);
    return is_even;
}

bool find_index_list(const Dataflow *flow, NodeId id, Piece *list)
{
    Nest whole = {.mode_count = 1, .mode = {{shape_elements(&node_at(flow, id)->extent), 1, 1}}};
    nest_normalise(&whole);
    PieceVec pieces = {0}, stored = {0};
    find_pieces(flow, id, &whole, &pieces);
    if (pieces.count == 1 && !node_is_generated(node_at(flow, pieces.items[0].source)))
        locate_piece(flow, pieces.items, &stored);
    const bool is_even = stored.count == 1 && stored.items[0].nest.mode_count <= 1;
    if (is_even)
        *list = stored.items[0];
    VEC_FREE(&stored);
    VEC_FREE(&pieces);
    return is_even;
}

// An offset into the node is written with a gap after each axis, so that it can be taken apart
// again. It then gives a position among the indices, and an offset into the data's first slice.
typedef struct {
    AxisSplit own, range;
    bool per_element;
    int64_t strides[3];
} Coordinates;

static void take_apart(const Coordinates *space, int64_t spaced, int64_t *position, int64_t *offset)
{
    const int64_t outer = spaced / space->strides[0];
    const int64_t along = spaced % space->strides[0] / space->strides[1];
    const int64_t inner = spaced % space->strides[1];
    *position =
        space->per_element ? (outer * space->own.length + along) * space->own.inner + inner : along;
    *offset = outer * space->range.length * space->range.inner + inner;
}

// Maps know only two offsets, so the position rides through them in the tile offset, scaled up.
static void push_located(const Dataflow *flow, NodeId id, const Coordinates *space, Nest nest,
                         IndexedPieces *out)
{
    int64_t tile_end = nest.tile_offset + 1, first_position = 0;
    for (int32_t i = 0; i < nest.mode_count; i++)
        tile_end += (nest.mode[i].count - 1) * nest.mode[i].tile_step;
    const int64_t scale = 2 * tile_end;
    take_apart(space, nest.source_offset, &first_position, &nest.source_offset);
    for (Mode *mode = nest.mode; mode < nest.mode + nest.mode_count; mode++) {
        int64_t position_step = 0;
        take_apart(space, mode->source_step, &position_step, &mode->source_step);
        mode->tile_step += position_step * scale;
    }
    nest_normalise(&nest);

    const Node *node = node_at(flow, id);
    PieceVec pieces = {0}, located = {0};
    find_pieces(flow, node_is_write(node) ? id : node->inputs[INDEXED_DATA], &nest, &pieces);
    VEC_EACH (piece, &pieces)
        locate_piece(flow, piece, &located);
    VEC_EACH (place, &located) {
        const Nest *found = &place->nest;
        IndexedPiece piece = {.node = id,
                              .storage = place->source,
                              .tile_offset = found->tile_offset % scale,
                              .source_offset = found->source_offset,
                              .position = first_position + found->tile_offset / scale,
                              .mode_count = found->mode_count};
        for (int32_t i = 0; i < found->mode_count; i++) {
            const Mode *mode = &found->mode[i];
            piece.mode[i] = (IndexedMode){mode->count, mode->tile_step % scale, mode->source_step,
                                          mode->tile_step / scale};
        }
        VEC_PUSH(out, piece);
    }
    VEC_FREE(&located);
    VEC_FREE(&pieces);
}

void find_indexed_pieces(const Dataflow *flow, const Piece *piece, IndexedPieces *out)
{
    const Node *node = node_at(flow, piece->source);
    const AxisSplit own = split_at_axis(&node->extent, indexed_axis(node));
    const Coordinates space = {own,
                               range_of(flow, node),
                               !node_is_write(node) && node->per_element,
                               {4 * own.length * own.inner, 2 * own.inner, 1}};
    const IndexMap spaced =
        index_map(&(Shape){3, {own.outer, own.length, own.inner}}, space.strides, 0);
    NestVec nests = {0};
    nest_map(&piece->nest, &spaced, &nests);
    VEC_EACH (nest, &nests)
        push_located(flow, piece->source, &space, *nest, out);
    VEC_FREE(&nests);
}

bool indexed_piece_is_rows(const IndexedPiece *piece, int64_t tile_unit, int64_t element_bytes,
                           int64_t alignment)
{
    for (const IndexedMode *mode = piece->mode; mode < piece->mode + piece->mode_count; mode++)
        if (mode->tile_step == tile_unit ? mode->source_step != element_bytes || mode->position_step
                                         : mode->tile_step % alignment != 0)
            return false;
    return piece->tile_offset % alignment == 0;
}

int64_t elements_per_index(const Dataflow *flow, NodeId id)
{
    const Node *node = viewed_node(flow, id);
    if (node->kind != NODE_INDEX_SELECT)
        return 0;
    return node->per_element ? 1 : split_at_axis(&node->extent, node->axis).inner;
}
