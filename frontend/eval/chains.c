// Shortens chains of views and of cats, so that finding an element takes a few steps however long
// the loop that made the chain. The compiler folds them too, with code that this must not share.
#include "frontend/eval/evaluator.h"

// The inner view has been through this already.
static void skip_inner_view(const Node *nodes, Node *view)
{
    const Node *inner = &nodes[view->inputs[0]];
    if (inner->kind != NODE_VIEW)
        return;
    for (int32_t axis = 0; axis < view->extent.rank; axis++)
        view->offset[axis] += inner->offset[axis];
    view->inputs = inner->inputs;
}

// A cat is absorbed if its only use is in another along the same axis.
static bool *find_absorbed_cats(const Node *nodes, size_t count)
{
    bool *is_used = MEM_NEW(bool, count), *is_absorbed = MEM_NEW(bool, count);
    for (const Node *user = nodes; user < nodes + count; user++) {
        for (uint32_t i = 0; i < user->input_count; i++) {
            const NodeId id = user->inputs[i];
            if (id == NO_INDEX)
                continue;
            is_absorbed[id] = !is_used[id] && user->kind == NODE_CAT &&
                              nodes[id].kind == NODE_CAT && nodes[id].axis == user->axis;
            is_used[id] = true;
        }
    }
    free(is_used);
    return is_absorbed;
}

// An absorbed cat is left with no inputs, and nothing names it.
static void absorb_parts(Node *nodes, NodeId id, const bool *is_absorbed, Arena *arena)
{
    IndexVec pending = {0}, parts = {0};
    VEC_PUSH(&pending, id);
    while (pending.count > 0) {
        const NodeId part = pending.items[--pending.count];
        if (part != id && !is_absorbed[part])
            VEC_PUSH(&parts, part);
        else
            while (nodes[part].input_count > 0) {
                const NodeId last = nodes[part].inputs[--nodes[part].input_count];
                VEC_PUSH(&pending, last);
            }
    }
    Node *cat = &nodes[id];
    int64_t *starts = ARENA_NEW(arena, int64_t, parts.count);
    for (size_t i = 1; i < parts.count; i++)
        starts[i] = starts[i - 1] + nodes[parts.items[i - 1]].extent.extent[cat->axis];
    cat->inputs = arena_copy(arena, parts.items, parts.count, sizeof(NodeId));
    cat->input_count = (uint32_t)parts.count;
    cat->part_starts = starts;
    VEC_FREE(&parts);
    VEC_FREE(&pending);
}

Graph eval_shorten_chains(const Graph *graph, Arena *arena)
{
    const size_t count = graph->nodes.count;
    Node *nodes = arena_copy(arena, graph->nodes.items, count, sizeof(Node));
    bool *is_absorbed = find_absorbed_cats(nodes, count);
    for (NodeId id = 0; id < count; id++) {
        if (nodes[id].kind == NODE_VIEW)
            skip_inner_view(nodes, &nodes[id]);
        else if (nodes[id].kind == NODE_CAT && !is_absorbed[id])
            absorb_parts(nodes, id, is_absorbed, arena);
    }
    free(is_absorbed);
    Graph shortened = *graph;
    shortened.nodes.items = nodes;
    return shortened;
}
