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

Dataflow fold_views(const Graph *graph, Arena *arena)
{
    Rewriter rw = rewriter_of_graph(graph, arena);
    while (rewriter_next(&rw))
        rewriter_replace(&rw, rw.original.kind == NODE_VIEW ? add_folded_view(&rw)
                                                            : add_node(&rw, &rw.original));
    return rewriter_finish(&rw);
}
