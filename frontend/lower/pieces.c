#include "frontend/lower/pieces.h"

#include <assert.h>

Nest nest_of_node(const Lowering *lw, NodeId id, const Region *region, const int64_t *near_strides)
{
    int64_t strides[MAX_RANK];
    row_major_strides(&node_at(lw, id)->extent, strides);
    return nest_of_region(region, near_strides, strides);
}

Nest nest_of_transposed(const Lowering *lw, const Node *transpose, const Region *region,
                        const int64_t *near_strides)
{
    int64_t strides[MAX_RANK];
    row_major_strides(&node_at(lw, transpose->inputs[0])->extent, strides);
    const int64_t swapped = strides[transpose->axis];
    strides[transpose->axis] = strides[transpose->other_axis];
    strides[transpose->other_axis] = swapped;
    return nest_of_region(region, near_strides, strides);
}

// From an index into a node's box to an index into the `whole` that it was cut from.
static IndexMap box_map(const Node *node, const Shape *whole)
{
    int64_t strides[MAX_RANK], offset = 0;
    row_major_strides(whole, strides);
    for (int32_t axis = 0; axis < whole->rank; axis++)
        offset += node->offset[axis] * strides[axis];
    return index_map(&node->extent, strides, offset);
}

static IndexMap expand_map(const Node *node, const Shape *input)
{
    int64_t strides[MAX_RANK];
    row_major_strides(input, strides);
    for (int32_t axis = 0; axis < input->rank; axis++)
        if (input->extent[axis] == 1)
            strides[axis] = 0;
    return index_map(&node->extent, strides, 0);
}

static void push_mapped(const Nest *nest, const IndexMap *map, NodeId source, PieceVec *out)
{
    NestVec parts = {0};
    nest_map(nest, map, &parts);
    VEC_EACH (part, &parts)
        VEC_PUSH(out, (Piece){source, *part});
    VEC_FREE(&parts);
}

static void split_cat(const Lowering *lw, const Node *cat, const Nest *nest, PieceVec *out)
{
    const Region bounds = nest_bounds(nest, &cat->extent);
    const int64_t low = bounds.origin[cat->axis], high = low + bounds.extent.extent[cat->axis];
    int64_t first = 0;
    for (uint32_t i = 0; i < cat->input_count && first < high; i++) {
        const Shape *part = &node_at(lw, cat->inputs[i])->extent;
        const int64_t count = part->extent[cat->axis];
        if (first + count > low) {
            int64_t strides[MAX_RANK];
            row_major_strides(part, strides);
            IndexMap map = index_map(&cat->extent, strides, 0);
            map.axis[cat->axis].first = first;
            map.axis[cat->axis].count = count;
            push_mapped(nest, &map, cat->inputs[i], out);
        }
        first += count;
    }
}

// Appends what the piece of a view is in terms of the view's inputs.
static void see_through(const Lowering *lw, const Piece *piece, PieceVec *out)
{
    const Node *node = node_at(lw, piece->source);
    const NodeId input = node->inputs[0];
    if (node->kind == NODE_RESHAPE) {
        VEC_PUSH(out, (Piece){input, piece->nest});
    } else if (node->kind == NODE_CAT) {
        split_cat(lw, node, &piece->nest, out);
    } else {
        const Shape *whole = &node_at(lw, input)->extent;
        const IndexMap map =
            node->kind == NODE_VIEW ? box_map(node, whole) : expand_map(node, whole);
        push_mapped(&piece->nest, &map, input, out);
    }
}

void find_pieces(const Lowering *lw, NodeId id, const Nest *nest, PieceVec *out)
{
    // The tail of `out` is the work list: chains of views can be too long for recursion.
    size_t found = out->count;
    VEC_PUSH(out, (Piece){id, *nest});
    for (size_t next = found; next < out->count; next++) {
        const Piece piece = out->items[next];
        if (node_is_view(node_at(lw, piece.source)))
            see_through(lw, &piece, out);
        else
            out->items[found++] = piece;
    }
    out->count = found;
}

// From a row-major index into a tensor to a byte offset.
static void push_laid_out(const TensorType *type, const Piece *piece, PieceVec *out)
{
    const int64_t element_bytes = dtype_bytes(type->dtype);
    if (type->layout == LAYOUT_ND) {
        VEC_PUSH(out, *piece);
        Nest *nest = &VEC_LAST(out).nest;
        nest->far *= element_bytes;
        for (int32_t i = 0; i < nest->mode_count; i++)
            nest->mode[i].far_step *= element_bytes;
        return;
    }
    const NzGeometry nz = nz_geometry(type);
    const int64_t strips = ceil_div(nz.cols, nz.strip_cols);
    const IndexMap pad = index_map(&(Shape){2, {nz.matrices * nz.rows, nz.cols}},
                                   (int64_t[]){strips * nz.strip_cols, 1}, 0);
    const IndexMap to_bytes =
        index_map(&(Shape){4, {nz.matrices, nz.rows, strips, nz.strip_cols}},
                  (int64_t[]){nz.matrix_bytes, BLOCK_BYTES, nz.strip_bytes, element_bytes}, 0);
    NestVec padded = {0};
    nest_map(&piece->nest, &pad, &padded);
    VEC_EACH (part, &padded)
        push_mapped(part, &to_bytes, piece->source, out);
    VEC_FREE(&padded);
}

// From an index into a scatter's rows to an index into its tensor.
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

void store_piece(const Lowering *lw, const Piece *piece, PieceVec *out)
{
    const Node *node = node_at(lw, piece->source);
    if (!node_names_tensor(node)) {
        push_laid_out(&(TensorType){node->dtype, LAYOUT_ND, node->extent}, piece, out);
        return;
    }
    const TensorType *type = &lw->graph->tensors.items[node->tensor].type;
    PieceVec in_tensor = {0};
    if (node->kind == NODE_SCATTER) {
        push_scattered(node, piece, &in_tensor);
    } else {
        const IndexMap map = box_map(node, &type->shape);
        push_mapped(&piece->nest, &map, piece->source, &in_tensor);
    }
    VEC_EACH (part, &in_tensor)
        push_laid_out(type, part, out);
    VEC_FREE(&in_tensor);
}

uint32_t storage_of(const Lowering *lw, NodeId id)
{
    const LoweredValue *value = value_at(lw, id);
    if (node_names_tensor(&value->node))
        return value->node.tensor;
    assert(value->scratch != NO_INDEX);
    return (uint32_t)lw->graph->tensors.count + value->scratch;
}

int64_t matrix_row_step(const Region *region)
{
    return round_up(shape_cols(&region->extent) + 1, BLOCK_BYTES);
}

static Nest matrix_nest(const Lowering *lw, NodeId id, const Region *region)
{
    // A spare row and column keep modes of different axes from merging.
    Shape spaced = region->extent;
    spaced.extent[spaced.rank - 1] = matrix_row_step(region);
    spaced.extent[spaced.rank - 2]++;
    int64_t near_strides[MAX_RANK];
    row_major_strides(&spaced, near_strides);
    return nest_of_node(lw, id, region, near_strides);
}

void find_operand_pieces(const Lowering *lw, NodeId id, const Region *region, PieceVec *out)
{
    const Nest nest = matrix_nest(lw, id, region);
    PieceVec pieces = {0};
    find_pieces(lw, id, &nest, &pieces);
    VEC_EACH (piece, &pieces)
        store_piece(lw, piece, out);
    VEC_FREE(&pieces);
}

void find_result_pieces(const Lowering *lw, NodeId product, NodeId sink, const Region *region,
                        PieceVec *out)
{
    store_piece(lw, &(Piece){sink, matrix_nest(lw, product, region)}, out);
}

// Frees the pieces.
static bool lie_in_strips(const Lowering *lw, PieceVec *pieces, DType dtype, int64_t strip_cols)
{
    bool movable = true;
    VEC_EACH (piece, pieces)
        movable = movable && !node_is_generated(node_at(lw, piece->source)) &&
                  nest_is_rows(&piece->nest, 1, dtype_bytes(dtype), strip_cols);
    VEC_FREE(pieces);
    return movable;
}

bool cube_can_load(const Lowering *lw, NodeId id)
{
    const Node *node = node_at(lw, id);
    PieceVec pieces = {0};
    find_operand_pieces(lw, id, &(Region){.extent = node->extent}, &pieces);
    return lie_in_strips(lw, &pieces, node->dtype, BLOCK_BYTES / dtype_bytes(node->dtype));
}

bool cube_can_store(const Lowering *lw, NodeId product, NodeId sink)
{
    const Node *node = node_at(lw, product);
    PieceVec pieces = {0};
    find_result_pieces(lw, product, sink, &(Region){.extent = node->extent}, &pieces);
    return lie_in_strips(lw, &pieces, node->dtype, L0C_STRIP_COLS);
}
