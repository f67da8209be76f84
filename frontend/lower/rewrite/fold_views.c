#include "frontend/lower/rewrite/fold_views.h"

#include "frontend/lower/rewrite/rewriter.h"

// A cat of fewer parts is quick to walk, and stays one node for all its views.
enum { LONG_CAT_PARTS = 64 };

// Returns a node for just those parts of the cat that the view covers, and moves the view's offset
// to count from their start.
static NodeId add_covered_parts(Rewriter *rw, NodeId id, Node *view)
{
    Node cat = *node_at(&rw->flow, id);
    int64_t *offset = &view->offset[cat.axis];
    const uint32_t first = cat_part_at(&cat, *offset);
    const uint32_t last = cat_part_at(&cat, *offset + view->extent.extent[cat.axis] - 1);
    const int64_t *old_starts = &cat.part_starts[first];
    *offset -= old_starts[0];
    if (first == last)
        return cat.inputs[first];
    if (last - first + 1 == cat.input_count)
        return id;

    const int64_t last_length = node_at(&rw->flow, cat.inputs[last])->extent.extent[cat.axis];
    cat.inputs += first;
    cat.input_count = last - first + 1;
    int64_t *starts = ARENA_NEW(rw->arena, int64_t, cat.input_count);
    for (uint32_t i = 0; i < cat.input_count; i++)
        starts[i] = old_starts[i] - old_starts[0];
    cat.part_starts = starts;
    cat.extent.extent[cat.axis] = starts[last - first] + last_length;
    cat.instance = view->instance;
    return add_node(rw, &cat);
}

static NodeId add_folded_view(Rewriter *rw)
{
    Node view = rw->original;
    NodeId source = view.inputs[0];
    for (;;) {
        const Node *node = node_at(&rw->flow, source);
        if (node->kind == NODE_VIEW) {
            for (int32_t axis = 0; axis < view.extent.rank; axis++)
                view.offset[axis] += node->offset[axis];
            source = node->inputs[0];
        } else if (node->kind == NODE_CAT && node->input_count >= LONG_CAT_PARTS) {
            const NodeId covered = add_covered_parts(rw, source, &view);
            if (covered == source)
                break;
            source = covered;
        } else {
            break;
        }
    }
    view.inputs = &source;
    return add_node(rw, &view);
}

// An inner cat is used once, by another cat along the same axis. Returns a flag for each node.
static bool *find_inner_cats(const Graph *graph)
{
    bool *is_inner = MEM_NEW(bool, graph->nodes.count),
         *is_used = MEM_NEW(bool, graph->nodes.count);
    VEC_EACH (user, &graph->nodes) {
        for (uint32_t i = 0; i < user->input_count; i++) {
            const NodeId id = user->inputs[i];
            if (id == NO_INDEX)
                continue;
            const Node *input = &graph->nodes.items[id];
            is_inner[id] = !is_used[id] && input->kind == NODE_CAT && user->kind == NODE_CAT &&
                           input->axis == user->axis;
            is_used[id] = true;
        }
    }
    free(is_used);
    return is_inner;
}

// Puts the parts of its inner cats, at any depth, in their place, if that makes a long cat.
static NodeId add_flattened_cat(Rewriter *rw, const bool *is_inner)
{
    IndexVec pending = {0}, parts = {0};
    VEC_PUSH(&pending, rw->old_id);
    while (pending.count) {
        const NodeId id = VEC_POP(&pending);
        const Node *old = &rw->flow.graph->nodes.items[id];
        if (id == rw->old_id || is_inner[id])
            for (uint32_t i = old->input_count; i-- > 0;)
                VEC_PUSH(&pending, old->inputs[i]);
        else
            VEC_PUSH(&parts, rw->new_id_of[id]);
    }
    Node cat = rw->original;
    if (parts.count >= LONG_CAT_PARTS && parts.count > cat.input_count) {
        int64_t *starts = ARENA_NEW(rw->arena, int64_t, parts.count);
        for (size_t i = 1; i < parts.count; i++)
            starts[i] =
                starts[i - 1] + node_at(&rw->flow, parts.items[i - 1])->extent.extent[cat.axis];
        cat.inputs = parts.items;
        cat.input_count = (uint32_t)parts.count;
        cat.part_starts = starts;
    }
    const NodeId id = add_node(rw, &cat);
    VEC_FREE(&parts);
    VEC_FREE(&pending);
    return id;
}

// The inner reshape has been shortened already, so no chain is left longer than two.
static NodeId add_shortened_reshape(Rewriter *rw)
{
    Node reshape = rw->original;
    const Node *inner = node_at(&rw->flow, reshape.inputs[0]);
    if (inner->kind == NODE_RESHAPE && node_at(&rw->flow, inner->inputs[0])->kind == NODE_RESHAPE)
        reshape.inputs = inner->inputs;
    return add_node(rw, &reshape);
}

static NodeId add_folded(Rewriter *rw, const bool *is_inner)
{
    if (rw->original.kind == NODE_VIEW)
        return add_folded_view(rw);
    if (rw->original.kind == NODE_RESHAPE)
        return add_shortened_reshape(rw);
    if (rw->original.kind == NODE_CAT && !is_inner[rw->old_id])
        return add_flattened_cat(rw, is_inner);
    return add_node(rw, &rw->original);
}

Dataflow fold_views(const Graph *graph, Arena *arena)
{
    bool *is_inner = find_inner_cats(graph);
    Rewriter rw = rewriter_of_graph(graph, arena);
    while (rewriter_next(&rw))
        rewriter_replace(&rw, add_folded(&rw, is_inner));
    free(is_inner);
    return rewriter_finish(&rw);
}
