#include "frontend/lower/rewrite/indexed.h"

#include "frontend/lower/layout/indexed.h"
#include "frontend/lower/rewrite/derive.h"

// The data of a gather may fill half of UB. That of a scatter is there twice, and each fills a
// quarter. The indices and what comes with each of them fill another quarter.
enum { GATHER_DATA_SHARE = 2, SCATTER_DATA_SHARE = 4, INDEX_SHARE = 4 };

// The scalar unit takes longer over this many indices than a trip through GM does.
enum { MIN_SHARED_INDICES = 1024 };

// It frees the list.
static NodeId add_cat(Rewriter *rw, IndexVec *parts, int32_t axis)
{
    const NodeId joined = derive_cat(rw, parts->items, (uint32_t)parts->count, axis);
    VEC_FREE(parts);
    return joined;
}

// Adds a view of at most `most` slices from `first` on. A scalar serves for any part of itself.
static NodeId add_part(Rewriter *rw, NodeId whole, int32_t axis, int64_t first, int64_t most)
{
    const Shape extent = extent_of(rw, whole);
    return extent.rank
               ? derive_slice(rw, whole, axis, first, min_i64(most, extent.extent[axis] - first))
               : whole;
}

// index_select ----------------------------------------------------------------------------------

static NodeId add_select_of(Rewriter *rw, Node select, NodeId *inputs)
{
    select.inputs = inputs;
    RowSpacing spacing;
    if (!find_row_spacing(&rw->flow, &select, &spacing))
        inputs[INDEXED_DATA] = add_copy(rw, inputs[INDEXED_DATA]);
    return add_node(rw, &select);
}

// Tables that are joined side by side are each read where they lie.
static NodeId add_select_of_parts(Rewriter *rw, Node select, NodeId *inputs)
{
    const Node cat = *node_at(&rw->flow, inputs[INDEXED_DATA]);
    IndexVec parts = {0};
    for (uint32_t i = 0; i < cat.input_count; i++) {
        inputs[INDEXED_DATA] = cat.inputs[i];
        select.extent.extent[cat.axis] = extent_of(rw, cat.inputs[i]).extent[cat.axis];
        const NodeId part = add_select_of(rw, select, inputs);
        VEC_PUSH(&parts, part);
    }
    return add_cat(rw, &parts, cat.axis);
}

static NodeId add_select(Rewriter *rw, const Node *select)
{
    NodeId inputs[MAX_SOURCES] = {0};
    for (uint32_t i = 0; i < select->input_count; i++) {
        Piece list;
        inputs[i] = select->inputs[i];
        if (i != INDEXED_DATA && !find_index_list(&rw->flow, inputs[i], &list))
            inputs[i] = add_copy(rw, inputs[i]);
    }
    const Node *data = node_at(&rw->flow, inputs[INDEXED_DATA]);
    return data->kind == NODE_CAT && data->axis != select->axis && !select->per_element
               ? add_select_of_parts(rw, *select, inputs)
               : add_select_of(rw, *select, inputs);
}

// gather and scatter_elements -------------------------------------------------------------------

// A tile may be one element wide on every other axis, but its rows are padded to whole blocks.
static int64_t step_bytes(const Node *node, DType dtype)
{
    return node->axis == node->extent.rank - 1 ? dtype_bytes(dtype) : BLOCK_BYTES;
}

static int64_t steps_within(const Chip *chip, int64_t share, int64_t bytes_per_step)
{
    const int64_t steps = chip->buffer_bytes[SPACE_UB] / share / bytes_per_step;
    return steps > BLOCK_BYTES ? round_down(steps, BLOCK_BYTES) : max_i64(steps, 1);
}

// Each index comes with an element and an offset.
static int64_t indices_at_once(const Rewriter *rw, const Chip *chip)
{
    const Node *node = &rw->original;
    const DType index_dtype = node_at(&rw->flow, node->inputs[INDEXED_INDICES])->dtype;
    return steps_within(chip, INDEX_SHARE,
                        step_bytes(node, index_dtype) + step_bytes(node, node->dtype) +
                            step_bytes(node, DTYPE_INT32));
}

// Under `auto`, a few long lists are shared out among the cores, though that keeps the gather from
// fusing with its neighbours.
static int64_t indices_for_one_core(const Rewriter *rw, const Target *target)
{
    const Node *node = &rw->original;
    const int64_t count = node->extent.extent[node->axis];
    if (node->tuning->vec_tile.rank || count < MIN_SHARED_INDICES)
        return count;
    const int64_t cores = cores_within_reach(target, instance_of(&rw->flow, node), CORE_VECTOR);
    const int64_t parts = max_i64(cores * count / shape_elements(&node->extent), 1);
    return round_up(ceil_div(count, parts), MIN_SHARED_INDICES / 4);
}

// Data that is too long for UB stays in GM, and each element is a transfer. The copy reads it now,
// as the gather would have.
static NodeId add_gather(Rewriter *rw, const Target *target)
{
    const Chip *chip = target->chip;
    Node gather = rw->original;
    const int32_t axis = gather.axis;
    const int64_t length = extent_of(rw, gather.inputs[INDEXED_DATA]).extent[axis];
    if (length > steps_within(chip, GATHER_DATA_SHARE, step_bytes(&gather, gather.dtype))) {
        gather.kind = NODE_INDEX_SELECT;
        gather.per_element = true;
        return add_copy(rw, add_select(rw, &gather));
    }
    const int64_t count = gather.extent.extent[axis],
                  most = min_i64(indices_at_once(rw, chip), indices_for_one_core(rw, target));
    NodeId inputs[] = {[INDEXED_DATA] = gather.inputs[INDEXED_DATA], [INDEXED_INDICES] = 0};
    gather.inputs = inputs;
    IndexVec parts = {0};
    for (int64_t first = 0; first < count; first += most) {
        inputs[INDEXED_INDICES] =
            add_part(rw, rw->original.inputs[INDEXED_INDICES], axis, first, most);
        gather.extent.extent[axis] = min_i64(most, count - first);
        const NodeId part = add_node(rw, &gather);
        VEC_PUSH(&parts, part);
    }
    return add_cat(rw, &parts, axis);
}

// Applies all the updates, a part of them at a time, to the part of the data that `scatter` covers.
static NodeId add_updates(Rewriter *rw, Node scatter, NodeId data, int64_t most)
{
    const NodeId *whole = rw->original.inputs;
    const int32_t axis = scatter.axis;
    const int64_t count = extent_of(rw, whole[INDEXED_INDICES]).extent[axis];
    NodeId inputs[3];
    scatter.inputs = inputs;
    for (int64_t first = 0; first < count; first += most) {
        inputs[INDEXED_DATA] = data;
        inputs[INDEXED_INDICES] = add_part(rw, whole[INDEXED_INDICES], axis, first, most);
        inputs[INDEXED_UPDATES] = add_part(rw, whole[INDEXED_UPDATES], axis, first, most);
        data = add_node(rw, &scatter);
    }
    return data;
}

// One value everywhere becomes a scalar, which fills the result directly.
static NodeId add_scatter(Rewriter *rw, const Chip *chip)
{
    Node scatter = rw->original;
    NodeId data = scatter.inputs[INDEXED_DATA];
    if (node_at(&rw->flow, data)->kind == NODE_FULL)
        data = add_scalar(rw, scatter.dtype, node_at(&rw->flow, data)->value);
    const int64_t most =
        steps_within(chip, SCATTER_DATA_SHARE, step_bytes(&scatter, scatter.dtype));
    IndexVec parts = {0};
    for (int64_t first = 0; first < scatter.range; first += most) {
        scatter.first = (int32_t)first;
        scatter.extent.extent[scatter.axis] = min_i64(most, scatter.range - first);
        const NodeId part = add_updates(rw, scatter, add_part(rw, data, scatter.axis, first, most),
                                        indices_at_once(rw, chip));
        VEC_PUSH(&parts, part);
    }
    return add_cat(rw, &parts, scatter.axis);
}

NodeId add_legal_indexed(Rewriter *rw, const Target *target)
{
    switch (rw->original.kind) {
    case NODE_INDEX_SELECT:
        return add_select(rw, &rw->original);
    case NODE_GATHER:
        return add_gather(rw, target);
    case NODE_SCATTER_ELEMENTS:
        return add_scatter(rw, target->chip);
    default:
        return add_node(rw, &rw->original);
    }
}
