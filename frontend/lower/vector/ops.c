#include "frontend/lower/vector/ops.h"

#include "frontend/graph/coordinates.h"
#include "frontend/lower/vector/indexed_moves.h"
#include "frontend/lower/vector/moves.h"
#include "frontend/lower/vector/row_ops.h"
#include "frontend/plan/vector_tile.h"

static Tile fetch(VectorTask *task, NodeId id, const Region *region);

// Returns the index of this region of `id` among the tiles. One not made yet has rank 0.
static uint32_t tile_slot(VectorTask *task, NodeId id, const Region *region)
{
    uint32_t *slot = region_entry(&task->tile_index, id, region);
    if (*slot == NO_INDEX) {
        *slot = (uint32_t)task->tiles.count;
        VEC_PUSH(&task->tiles, (Tile){0});
    }
    return *slot;
}

static const Node *node_of(const VectorTask *task, NodeId id)
{
    return node_at(task->draft.fused->flow, id);
}

// Makes the instructions that follow cite the line of node `id`.
static void cite(VectorTask *task, NodeId id)
{
    task->draft.site = task->draft.fused->citations[id].site;
    task->draft.op = node_of(task, id);
}

static bool is_computed_here(const VectorTask *task, NodeId id)
{
    return root_of(task->draft.fused, id) == task->root;
}

static bool is_own_tile(const VectorTask *task, NodeId id, const Region *region)
{
    const Shape *shape = &node_of(task, id)->extent, *tile = &op_at(task->draft.fused, id)->tile;
    for (int32_t axis = 0; axis < region->extent.rank; axis++) {
        const int64_t origin = region->origin[axis], size = tile->extent[axis];
        if (origin % size != 0 ||
            region->extent.extent[axis] != min_i64(size, shape->extent[axis] - origin))
            return false;
    }
    return true;
}

// Computes the tiles of the piece's source that it touches, and notes what to copy from each.
static void fetch_parts(VectorTask *task, const Piece *piece)
{
    const Node *source = node_of(task, piece->source);
    const Shape *shape = &source->extent, *tile = &op_at(task->draft.fused, piece->source)->tile;
    const Region touched = nest_bounds(&piece->nest, shape);
    const Region bounds = region_round_out(&touched, tile, shape);
    NestVec nests = {0};
    for (Region region = {0}; region_next_tile(&bounds, tile, &region);) {
        int64_t strides[MAX_RANK];
        ub_strides(&region.extent, source->dtype, strides);
        IndexMap into_tile = index_map(shape, strides, 0);
        for (int32_t axis = 0; axis < shape->rank; axis++) {
            into_tile.axis[axis].first = region.origin[axis];
            into_tile.axis[axis].count = region.extent.extent[axis];
        }
        nests.count = 0;
        nest_map(&piece->nest, &into_tile, &nests);
        VEC_EACH (nest, &nests) {
            const Part part = {fetch(task, piece->source, &region).start, *nest};
            VEC_PUSH(&task->parts, part);
        }
    }
    VEC_FREE(&nests);
}

static bool is_in_place(const Nest *nest)
{
    for (int32_t i = 0; i < nest->mode_count; i++)
        if (nest->mode[i].tile_step != nest->mode[i].source_step)
            return false;
    return nest->tile_offset == 0 && nest->source_offset == 0;
}

static void load_piece(VectorTask *task, const Piece *piece, Operand to)
{
    const Node *source = node_of(task, piece->source);
    if (source->kind == NODE_INDEX_SELECT) {
        draft_indexed_load(&task->draft, piece, to);
        return;
    }
    if (source->kind == NODE_UNDEFINED) {
        draft_undefined(&task->draft, &piece->nest, to, piece->source);
        return;
    }
    if (node_is_generated(source)) {
        draft_generate(&task->draft, &piece->nest, to, source);
        return;
    }
    task->places.count = 0;
    locate_piece(task->draft.fused->flow, piece, &task->places);
    VEC_EACH (place, &task->places)
        draft_load(&task->draft, &place->nest, to, piece->source);
}

// Beside a row op, an op may take its rows in parts because they would not fit UB whole. The first
// part must then be copied too: to use it where it lies would keep the whole row in UB.
static bool holds_longer_row(const VectorTask *task, NodeId id, Operand start, const Shape *part)
{
    const VectorDraft *draft = &task->draft;
    const int64_t spare_bytes =
        buffer_bytes(&draft->buffers.items[start.arg]) - ub_bytes(part, start.dtype);
    return cluster_of(draft->fused, id)->whole_axes && spare_bytes > staging_limit_bytes(draft);
}

// Brings together the elements of `id` that `nest` pairs with a new tile.
static Tile collect(VectorTask *task, NodeId id, const Nest *nest, const Shape *extent)
{
    const uint32_t site = task->draft.site;
    const Node *op = task->draft.op;
    const size_t first_piece = task->pieces.count, first_part = task->parts.count;
    find_pieces(task->draft.fused->flow, id, nest, &task->pieces);
    for (size_t i = first_piece; i < task->pieces.count; i++) {
        const Piece piece = task->pieces.items[i]; // Fetching may move the stack.
        if (is_computed_here(task, piece.source))
            fetch_parts(task, &piece);
    }
    task->draft.site = site;
    task->draft.op = op;

    const Piece *pieces = task->pieces.items;
    const Part *parts = task->parts.items;
    Tile tile = {.extent = *extent};
    if (task->pieces.count == first_piece + 1 && task->parts.count == first_part + 1 &&
        is_in_place(&parts[first_part].nest) &&
        !holds_longer_row(task, pieces[first_piece].source, parts[first_part].from, extent)) {
        tile.start = parts[first_part].from;
    } else {
        tile = new_tile(&task->draft, node_of(task, id)->dtype, extent);
        for (size_t i = first_part; i < task->parts.count; i++)
            draft_copy(&task->draft, &parts[i].nest, tile.start, parts[i].from);
        for (size_t i = first_piece; i < task->pieces.count; i++)
            if (!is_computed_here(task, pieces[i].source))
                load_piece(task, &pieces[i], tile.start);
    }
    task->pieces.count = first_piece;
    task->parts.count = first_part;
    return tile;
}

static Tile compute_rearranged(VectorTask *task, const Node *node, const Region *region)
{
    int64_t strides[MAX_RANK];
    ub_strides(&region->extent, node->dtype, strides);
    const Nest nest = nest_of_input(task->draft.fused->flow, node, 0, region, strides);
    return collect(task, node->inputs[0], &nest, &region->extent);
}

// A row has the same bytes in either dtype, so the input's tile serves as it is, unless the region
// takes only a part of its first or last element.
static Tile compute_bitcast(VectorTask *task, NodeId id, const Region *region)
{
    const Node *node = node_of(task, id);
    const Region needed = bitcast_input_region(task->draft.fused->flow, node, region);
    Tile whole = {.start = fetch(task, node->inputs[0], &needed).start, .extent = needed.extent};
    const int64_t from_bytes = dtype_bytes(whole.start.dtype), to_bytes = dtype_bytes(node->dtype);
    const int32_t last = region->extent.rank - 1;
    whole.start.dtype = node->dtype;
    whole.extent.extent[last] = needed.extent.extent[last] * from_bytes / to_bytes;
    if (shape_equal(&whole.extent, &region->extent))
        return whole;

    cite(task, id);
    Region part = {.extent = region->extent};
    part.origin[last] = region->origin[last] - needed.origin[last] * from_bytes / to_bytes;
    const Tile tile = new_tile(&task->draft, node->dtype, &region->extent);
    const Nest nest =
        nest_of_region(&part, strided(&tile).stride_bytes, strided(&whole).stride_bytes);
    draft_copy(&task->draft, &nest, tile.start, whole.start);
    return tile;
}

static Strided fetch_operand(VectorTask *task, NodeId id, const Region *region)
{
    const Node *node = node_of(task, id);
    Region needed = *region;
    for (int32_t axis = 0; axis < needed.extent.rank; axis++) {
        if (node->extent.extent[axis] == 1) {
            needed.origin[axis] = 0;
            needed.extent.extent[axis] = 1;
        }
    }
    const Tile tile = fetch(task, id, &needed);
    return broadcast(&tile, &region->extent);
}

static Tile compute_elementwise(VectorTask *task, NodeId id, const Region *region)
{
    const Node *node = node_of(task, id);
    Strided operands[OPERAND_COUNT] = {0};
    // Operands that take computing come first, so that loaded ones do not sit in UB meanwhile.
    for (int32_t computed = 1; computed >= 0; computed--) {
        for (uint32_t i = 0; i < node->input_count; i++) {
            const Node *input = node_of(task, node->inputs[i]);
            if (is_computed_here(task, node->inputs[i]) != computed)
                continue;
            cite(task, id);
            operands[1 + i] = input->kind == NODE_SCALAR
                                  ? immediate(input)
                                  : fetch_operand(task, node->inputs[i], region);
        }
    }
    cite(task, id);
    const Tile result = new_tile(&task->draft, node->dtype, &region->extent);
    operands[0] = strided(&result);
    Instr instr = {.op = node->op};
    if (opcode_table[node->op].rounds) {
        instr.rounding = node->rounding;
        instr.saturate = node->saturate;
    }
    emit_op(&task->draft, instr, &region->extent, operands);
    return result;
}

// Folds a tile of the reduction's input into its result, if it is the next one due there.
static void accumulate(VectorTask *task, NodeId id, const Region *region, const Tile *input)
{
    const Node *node = node_of(task, id);
    const int32_t axis = node->axis;
    Region result = *region;
    result.origin[axis] = 0;
    result.extent.extent[axis] = 1;
    if (!is_own_tile(task, id, &result))
        return;
    const uint32_t slot = tile_slot(task, id, &result);
    const Tile so_far = task->tiles.items[slot];
    if (so_far.reduced != region->origin[axis])
        return;

    cite(task, id);
    Tile total = fold_tile(&task->draft, node->op, axis, *input);
    if (so_far.reduced) {
        const Tile partial = total;
        total = new_tile(&task->draft, node->dtype, &result.extent);
        emit_op(&task->draft, (Instr){.op = opcode_combining(node->op)}, &result.extent,
                (Strided[OPERAND_COUNT]){strided(&total), strided(&so_far), strided(&partial)});
    }
    total.reduced = region->origin[axis] + region->extent.extent[axis];
    task->tiles.items[slot] = total;
}

static Tile compute_reduction(VectorTask *task, NodeId id, const Region *region, uint32_t slot)
{
    const Node *node = node_of(task, id);
    const int32_t axis = node->axis;
    const int64_t length = node_domain(task->draft.fused->flow, node)->extent[axis];
    for (Region next = *region; task->tiles.items[slot].reduced < length;) {
        next.origin[axis] = task->tiles.items[slot].reduced;
        next.extent.extent[axis] =
            min_i64(op_at(task->draft.fused, id)->tile.extent[axis], length - next.origin[axis]);
        cite(task, id);
        const Tile input = fetch(task, node->inputs[0], &next);
        accumulate(task, id, &next, &input);
    }
    return task->tiles.items[slot];
}

static Tile fetch_whole_rows(VectorTask *task, NodeId id, int32_t whole_axis, const Region *region)
{
    const Node *node = node_of(task, id);
    if (node->kind == NODE_SCALAR)
        return (Tile){.start = immediate(node).start};
    Region needed = *region;
    for (int32_t axis = 0; axis < needed.extent.rank; axis++) {
        if (axis == whole_axis || node->extent.extent[axis] == 1) {
            needed.origin[axis] = 0;
            needed.extent.extent[axis] = node->extent.extent[axis];
        }
    }
    Tile tile = fetch(task, id, &needed);
    tile.position = row_major_index(&node->extent, needed.origin);
    return tile;
}

static Tile compute_row_op(VectorTask *task, NodeId id, const Region *region)
{
    const Node *node = node_of(task, id);
    Tile inputs[MAX_SOURCES] = {0};
    for (uint32_t i = 0; i < node->input_count; i++) {
        inputs[i] = fetch_whole_rows(task, node->inputs[i], node->axis, region);
        cite(task, id);
    }
    return row_ops[node->kind].emit(&task->draft, node, inputs, &region->extent);
}

static Tile compute(VectorTask *task, NodeId id, const Region *region)
{
    const Node *node = node_of(task, id);
    cite(task, id);
    if (node->kind == NODE_BITCAST || (node->kind == NODE_ELEMENTWISE && node->op == OP_VCOPY))
        return compute_bitcast(task, id, region);
    if (node->kind == NODE_ELEMENTWISE)
        return compute_elementwise(task, id, region);
    if (node_is_row_op(node))
        return compute_row_op(task, id, region);
    if (node_rearranges(node))
        return compute_rearranged(task, node, region);
    return fetch(task, node->inputs[0], region); // A write only passes its input on.
}

static Tile fill(VectorTask *task, const Node *full, const Shape *extent)
{
    const Tile tile = new_tile(&task->draft, full->dtype, extent);
    emit_op(&task->draft, (Instr){.op = OP_VFILL}, extent,
            (Strided[OPERAND_COUNT]){strided(&tile), immediate(full)});
    return tile;
}

static Tile fetch(VectorTask *task, NodeId id, const Region *region)
{
    const Node *node = node_of(task, id);
    const uint32_t slot = tile_slot(task, id, region);
    const bool is_own = is_computed_here(task, id) && is_own_tile(task, id, region);
    if (is_own && node->kind == NODE_REDUCE)
        return compute_reduction(task, id, region, slot);
    if (task->tiles.items[slot].extent.rank)
        return task->tiles.items[slot];

    Tile tile;
    if (is_own) {
        tile = compute(task, id, region);
    } else if (node->kind == NODE_FULL) {
        tile = fill(task, node, &region->extent);
    } else {
        int64_t strides[MAX_RANK];
        ub_strides(&region->extent, node->dtype, strides);
        const Nest nest = nest_of_node(task->draft.fused->flow, id, region, strides);
        tile = collect(task, id, &nest, &region->extent);
    }
    task->tiles.items[slot] = tile;

    // Reducing a tile while it is fresh saves keeping it until the sum is asked for.
    for (NodeId reducer = is_own ? op_at(task->draft.fused, id)->first_reducer : NO_INDEX;
         reducer != NO_INDEX; reducer = op_at(task->draft.fused, reducer)->next_reducer)
        accumulate(task, reducer, region, &tile);
    return tile;
}

static void store_tile(VectorTask *task, const Tile *tile, const Nest *nest, NodeId sink)
{
    task->places.count = 0;
    locate_piece(task->draft.fused->flow, &(Piece){sink, *nest}, &task->places);
    cite(task, sink);
    VEC_EACH (place, &task->places)
        draft_store(&task->draft, &place->nest, tile->start, sink);
}

// Loads the indices of the region's slices, as one row.
static Tile load_indices(VectorTask *task, const Node *store, const Region *region)
{
    const int64_t count = region->extent.extent[store->indexed_axis];
    const NodeId indices = store->inputs[INDEXED_INDICES];
    Nest nest = {.source_offset = region->origin[store->indexed_axis],
                 .mode_count = 1,
                 .mode = {{count, dtype_bytes(node_of(task, indices)->dtype), 1}}};
    nest_normalise(&nest);
    return collect(task, indices, &nest, &(Shape){1, {count}});
}

// The indices come first, so that the scalar unit has them by the time the tile is ready.
static void emit_indexed_store(VectorTask *task, NodeId id, const Region *region)
{
    const Node *store = node_of(task, id);
    cite(task, id);
    const Tile indices = load_indices(task, store, region);
    const Tile tile = fetch(task, id, region);
    const Piece piece = {
        id, nest_of_node(task->draft.fused->flow, id, region, strided(&tile).stride_bytes)};
    cite(task, id);
    draft_indexed_store(&task->draft, &piece, tile.start, indices.start,
                        region->origin[store->indexed_axis]);
}

void emit_stored_tile(VectorTask *task, NodeId id, const Region *region)
{
    if (node_of(task, id)->kind == NODE_INDEXED_STORE) {
        emit_indexed_store(task, id, region);
        return;
    }
    const FusedGraph *fused = task->draft.fused;
    cite(task, id);
    const Tile tile = fetch(task, id, region);
    const Nest nest = nest_of_node(fused->flow, id, region, strided(&tile).stride_bytes);
    EACH_SINK (sink, fused, id)
        store_tile(task, &tile, &nest, sink);
}

void vector_task_clear(VectorTask *task)
{
    task->draft.instrs.count = task->draft.buffers.count = task->tiles.count = 0;
    arguments_clear(&task->draft.args);
    map_free(&task->tile_index);
}

void vector_task_free(VectorTask *task)
{
    VEC_FREE(&task->pieces);
    VEC_FREE(&task->parts);
    VEC_FREE(&task->places);
    VEC_FREE(&task->draft.instrs);
    VEC_FREE(&task->draft.buffers);
    arguments_free(&task->draft.args);
    VEC_FREE(&task->tiles);
    map_free(&task->tile_index);
}
