#include "frontend/lower/layout/pieces.h"

#include <string.h>

Region region_of_access(const Node *access)
{
    Region region = {.extent = access->extent};
    memcpy(region.origin, access->offset, sizeof region.origin);
    return region;
}

Nest nest_of_node(const Dataflow *flow, NodeId id, const Region *region,
                  const int64_t *tile_strides)
{
    int64_t strides[MAX_RANK];
    row_major_strides(&node_at(flow, id)->extent, strides);
    return nest_of_region(region, tile_strides, strides);
}

Nest nest_of_input(const Dataflow *flow, const Node *node, uint32_t input, const Region *region,
                   const int64_t *tile_strides)
{
    int64_t strides[MAX_RANK];
    row_major_strides(&node_at(flow, node->inputs[input])->extent, strides);
    if (node->kind == NODE_TRANSPOSE) {
        const int64_t swapped = strides[node->axis];
        strides[node->axis] = strides[node->other_axis];
        strides[node->other_axis] = swapped;
    }
    return nest_of_region(region, tile_strides, strides);
}

Region bitcast_input_region(const Dataflow *flow, const Node *bitcast, const Region *region)
{
    const int64_t from_bytes = dtype_bytes(node_at(flow, bitcast->inputs[0])->dtype);
    const int64_t to_bytes = dtype_bytes(bitcast->dtype);
    const int32_t last = region->extent.rank - 1;
    const int64_t end = region->origin[last] + region->extent.extent[last];
    Region input = *region;
    input.origin[last] = region->origin[last] * to_bytes / from_bytes;
    input.extent.extent[last] = ceil_div(end * to_bytes, from_bytes) - input.origin[last];
    return input;
}

// Maps an index into a node's box to an index into the `whole` that it was cut from.
static IndexMap box_map(const Node *node, const Shape *whole)
{
    int64_t strides[MAX_RANK], offset = 0;
    row_major_strides(whole, strides);
    for (int32_t axis = 0; axis < whole->rank; axis++)
        offset += node->offset[axis] * strides[axis];
    return index_map(&node->extent, strides, offset);
}

// Maps an index into a view or an expand to an index into its input.
static IndexMap view_map(const Dataflow *flow, const Node *node)
{
    const Shape *input = &node_at(flow, node->inputs[0])->extent;
    if (node->kind == NODE_VIEW)
        return box_map(node, input);
    int64_t strides[MAX_RANK];
    row_major_strides(input, strides);
    for (int32_t axis = 0; axis < input->rank; axis++)
        if (input->extent[axis] == 1)
            strides[axis] = 0;
    return index_map(&node->extent, strides, 0);
}

// The nest must not lie in `out`.
static void push_mapped(const Nest *nest, const IndexMap *map, NodeId source, PieceVec *out)
{
    VEC_RESERVE(out, out->count + 1);
    Piece *whole = &out->items[out->count];
    whole->source = source;
    whole->nest = *nest;
    if (nest_map_uncut(&whole->nest, map)) {
        out->count++;
        return;
    }
    NestVec parts = {0};
    nest_map(nest, map, &parts);
    VEC_EACH (part, &parts)
        VEC_PUSH(out, (Piece){source, *part});
    VEC_FREE(&parts);
}

void drop_pieces(PieceVec *pieces, size_t first, size_t end)
{
    memmove(&pieces->items[first], &pieces->items[end], (pieces->count - end) * sizeof(Piece));
    pieces->count -= end - first;
}

static void split_cat(const Dataflow *flow, const Node *cat, const Nest *nest, PieceVec *out)
{
    const Region bounds = nest_bounds(nest, &cat->extent);
    const int64_t low = bounds.origin[cat->axis], high = low + bounds.extent.extent[cat->axis];
    for (uint32_t i = cat_part_at(cat, low); i < cat->input_count && cat->part_starts[i] < high;
         i++) {
        const Shape *part = &node_at(flow, cat->inputs[i])->extent;
        int64_t strides[MAX_RANK];
        row_major_strides(part, strides);
        IndexMap map = index_map(&cat->extent, strides, 0);
        map.axis[cat->axis].first = cat->part_starts[i];
        map.axis[cat->axis].count = part->extent[cat->axis];
        push_mapped(nest, &map, cat->inputs[i], out);
    }
}

// Appends what the piece of a view is in terms of the view's inputs.
static void see_through(const Dataflow *flow, const Piece *piece, PieceVec *out)
{
    const Node *node = node_at(flow, piece->source);
    const NodeId input = node->inputs[0];
    if (node->kind == NODE_RESHAPE) {
        VEC_PUSH(out, (Piece){input, piece->nest});
    } else if (node->kind == NODE_CAT) {
        split_cat(flow, node, &piece->nest, out);
    } else {
        const IndexMap map = view_map(flow, node);
        push_mapped(&piece->nest, &map, input, out);
    }
}

void find_pieces(const Dataflow *flow, NodeId id, const Nest *nest, PieceVec *out)
{
    // The tail of `out` is the work list: chains of views can be too long for recursion.
    size_t found = out->count;
    VEC_PUSH(out, (Piece){id, *nest});
    for (size_t next = found; next < out->count; next++) {
        const Piece piece = out->items[next];
        if (node_is_view(node_at(flow, piece.source)))
            see_through(flow, &piece, out);
        else
            out->items[found++] = piece;
    }
    out->count = found;
}

int64_t count_pieces(const Dataflow *flow, NodeId id, int64_t limit)
{
    const Region whole = {.extent = node_at(flow, id)->extent};
    int64_t strides[MAX_RANK];
    row_major_strides(&whole.extent, strides);
    PieceVec pending = {0};
    VEC_PUSH(&pending, (Piece){id, nest_of_node(flow, id, &whole, strides)});
    int64_t count = 0;
    while (pending.count && count <= limit) {
        const Piece piece = VEC_POP(&pending);
        if (node_is_view(node_at(flow, piece.source)))
            see_through(flow, &piece, &pending);
        else
            count++;
    }
    VEC_FREE(&pending);
    return count;
}

static void scale_to_bytes(Nest *nest, DType dtype)
{
    const int64_t element_bytes = dtype_bytes(dtype);
    nest->source_offset *= element_bytes;
    for (int32_t i = 0; i < nest->mode_count; i++)
        nest->mode[i].source_step *= element_bytes;
}

// Rows that cover whole strips get a mode for those, so that the map to bytes need not cut them.
static void fold_into_strips(Nest *nest, int64_t strip_cols)
{
    if (nest->mode_count == 0 || nest->mode_count == NEST_MAX_MODES ||
        nest->source_offset % strip_cols != 0)
        return;
    Mode *cols = &nest->mode[nest->mode_count - 1];
    if (cols->source_step != 1 || cols->count % strip_cols != 0)
        return;
    for (const Mode *mode = nest->mode; mode < cols; mode++)
        if (mode->source_step % strip_cols != 0)
            return;
    nest->mode[nest->mode_count++] =
        (Mode){cols->count / strip_cols, cols->tile_step * strip_cols, strip_cols};
    cols->count = strip_cols;
}

// Maps a row-major index into an NZ tensor to a byte offset.
static void push_in_strips(const TensorType *type, Piece piece, PieceVec *out)
{
    const NzGeometry nz = nz_geometry(type);
    const int64_t strips = ceil_div(nz.cols, nz.strip_cols);
    const IndexMap pad = index_map(&(Shape){2, {nz.matrices * nz.rows, nz.cols}},
                                   (int64_t[]){strips * nz.strip_cols, 1}, 0);
    const IndexMap to_bytes = index_map(
        &(Shape){4, {nz.matrices, nz.rows, strips, nz.strip_cols}},
        (int64_t[]){nz.matrix_bytes, BLOCK_BYTES, nz.strip_bytes, dtype_bytes(type->dtype)}, 0);
    const size_t first = out->count;
    push_mapped(&piece.nest, &pad, piece.source, out);
    const size_t end = out->count;
    for (size_t i = first; i < end; i++) {
        Nest padded = out->items[i].nest;
        fold_into_strips(&padded, nz.strip_cols);
        push_mapped(&padded, &to_bytes, piece.source, out);
    }
    drop_pieces(out, first, end);
}

// Maps an index into a scatter's rows to an index into its tensor.
static void push_scattered(const Node *scatter, const Piece *piece, PieceVec *out)
{
    const Region bounds = nest_bounds(&piece->nest, &scatter->extent);
    const int64_t width = scatter->extent.extent[1];
    for (int64_t row = bounds.origin[0]; row < bounds.origin[0] + bounds.extent.extent[0]; row++) {
        IndexMap map = index_map(&scatter->extent, (int64_t[]){0, 1}, scatter->slots[row] * width);
        map.axis[0].first = row;
        map.axis[0].count = 1;
        push_mapped(&piece->nest, &map, piece->source, out);
    }
}

TensorType storage_type(const Dataflow *flow, NodeId id)
{
    const Node *node = node_at(flow, id);
    return node_names_tensor(node) ? flow->graph->tensors.items[node->tensor].type
                                   : (TensorType){node->dtype, LAYOUT_ND, scratch_shape(flow, id)};
}

// Maps an index into a read, an assemble or a computed value to an index into its storage.
static IndexMap storage_map(const Dataflow *flow, NodeId id)
{
    const Node *node = node_at(flow, id);
    if (node_names_tensor(node))
        return box_map(node, node_tensor_shape(flow->graph, node));
    const Shape padded = scratch_shape(flow, id);
    int64_t strides[MAX_RANK];
    row_major_strides(&padded, strides);
    return index_map(&node->extent, strides, 0);
}

void place_in_storage(const Dataflow *flow, const Piece *piece, PieceVec *out)
{
    const Node *node = node_at(flow, piece->source);
    if (node->kind == NODE_INDEXED_STORE) {
        VEC_PUSH(out, *piece);
    } else if (node->kind == NODE_SCATTER) {
        push_scattered(node, piece, out);
    } else {
        const IndexMap map = storage_map(flow, piece->source);
        push_mapped(&piece->nest, &map, piece->source, out);
    }
}

void locate_piece(const Dataflow *flow, const Piece *piece, PieceVec *out)
{
    const TensorType type = storage_type(flow, piece->source);
    const size_t first = out->count;
    place_in_storage(flow, piece, out);
    const size_t end = out->count;
    if (type.layout == LAYOUT_ND) {
        for (size_t i = first; i < end; i++)
            scale_to_bytes(&out->items[i].nest, type.dtype);
        return;
    }
    for (size_t i = first; i < end; i++)
        push_in_strips(&type, out->items[i], out);
    drop_pieces(out, first, end);
}

bool locate_uncut(const Dataflow *flow, Piece *piece)
{
    const Node *node = node_at(flow, piece->source);
    for (; node_is_view(node) && node->kind != NODE_CAT; node = node_at(flow, piece->source)) {
        piece->source = node->inputs[0];
        if (node->kind == NODE_RESHAPE)
            continue;
        const IndexMap map = view_map(flow, node);
        if (!nest_map_uncut(&piece->nest, &map))
            return false;
    }
    if (node->kind == NODE_CAT || node->kind == NODE_SCATTER || node->kind == NODE_INDEX_SELECT ||
        node->kind == NODE_INDEXED_STORE || storage_type(flow, piece->source).layout != LAYOUT_ND)
        return false;
    const IndexMap map = storage_map(flow, piece->source);
    if (!nest_map_uncut(&piece->nest, &map))
        return false;
    scale_to_bytes(&piece->nest, node->dtype);
    return true;
}
