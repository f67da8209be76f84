#include "frontend/lower/rewrite/assembled.h"

#include "frontend/lower/layout/pieces.h"
#include "frontend/lower/rewrite/derive.h"

// These keep the work in proportion to the kernel, and views quick to see through.
enum { MAX_WRITES_KEPT = 128, MAX_NESTING = 4 };

typedef struct {
    Region region;
    NodeId value; // It is a new node.
} Write;

typedef VEC(Write) Writes;

// These are a tensor's latest assembles, oldest first, in one instance and one shape of it.
typedef struct {
    Writes writes;
    uint32_t instance;
    const Shape *shape;
} History;

typedef struct {
    Rewriter rw;
    History *histories; // Each tensor has one.
    IndexVec nesting;   // Each new node names elements through this many forwarded reads.
    Map stored_fills;   // It gives the copy of a `full` in an instance.
} Forwarder;

// A tensor in another layout was asked for in order to have that layout.
static bool is_plain_workspace(const Tensor *tensor)
{
    return tensor->role == ROLE_WORKSPACE && tensor->type.layout == LAYOUT_ND;
}

static int64_t end_along(const Region *region, int32_t axis)
{
    return region->origin[axis] + region->extent.extent[axis];
}

// Returns the first edge of a write that lies inside the region along the axis, or else its end.
static int64_t first_cut(const Writes *writes, const Region *region, int32_t axis)
{
    int64_t cut = end_along(region, axis);
    VEC_EACH (write, writes) {
        const int64_t start = write->region.origin[axis];
        if (regions_overlap(&write->region, region))
            cut = min_i64(cut,
                          start > region->origin[axis] ? start : end_along(&write->region, axis));
    }
    return cut;
}

// Returns the latest write to the region, if that covers it all.
static const Write *covering_write(const Writes *writes, const Region *region)
{
    for (size_t i = writes->count; i-- > 0;) {
        const Write *write = &writes->items[i];
        if (!regions_overlap(&write->region, region))
            continue;
        const Region both = region_hull(&write->region, region);
        return shape_equal(&both.extent, &write->region.extent) ? write : NULL;
    }
    return NULL;
}

static NodeId add_part_of(Rewriter *rw, const Write *write, const Region *region)
{
    if (shape_equal(&write->region.extent, &region->extent))
        return write->value;
    Node view = derived_node(rw, NODE_VIEW, write->value, &write->value, 1);
    view.extent = region->extent;
    for (int32_t axis = 0; axis < region->extent.rank; axis++)
        view.offset[axis] = region->origin[axis] - write->region.origin[axis];
    return add_node(rw, &view);
}

// Joins the region's parts along `axis` and those after it. It returns NO_INDEX if one is
// unwritten, or if there are more than `parts_left`.
static NodeId add_joined(Rewriter *rw, const Writes *writes, const Region *region, int32_t axis,
                         int64_t *parts_left)
{
    const Write *write = covering_write(writes, region);
    if (write)
        return --*parts_left < 0 ? NO_INDEX : add_part_of(rw, write, region);
    if (axis == region->extent.rank)
        return NO_INDEX;
    IndexVec parts = {0};
    bool is_complete = true;
    for (Region rest = *region; is_complete && rest.extent.extent[axis] > 0;) {
        Region part = rest;
        part.extent.extent[axis] = first_cut(writes, &rest, axis) - rest.origin[axis];
        rest.origin[axis] += part.extent.extent[axis];
        rest.extent.extent[axis] -= part.extent.extent[axis];
        const NodeId id = add_joined(rw, writes, &part, axis + 1, parts_left);
        is_complete = id != NO_INDEX;
        VEC_PUSH(&parts, id);
    }
    const NodeId joined =
        is_complete ? derive_cat(rw, parts.items, (uint32_t)parts.count, axis) : NO_INDEX;
    VEC_FREE(&parts);
    return joined;
}

static uint32_t nesting_of(Forwarder *forwarder, NodeId id)
{
    IndexVec *nesting = &forwarder->nesting;
    while (nesting->count <= id) {
        const Node *node = node_at(&forwarder->rw.flow, (NodeId)nesting->count);
        uint32_t deepest = 0;
        for (uint32_t i = 0; node_is_view(node) && i < node->input_count; i++)
            deepest = (uint32_t)max_i64(deepest, nesting->items[node->inputs[i]]);
        VEC_PUSH(nesting, deepest);
    }
    return nesting->items[id];
}

static bool is_current(const History *history, const Graph *graph, const Node *access)
{
    return history->writes.count && history->instance == access->instance &&
           shape_equal(history->shape, node_tensor_shape(graph, access));
}

// The cube can load no `full`. Storing that part alone spares a copy of all the others.
static NodeId stored_part(Forwarder *forwarder, NodeId value)
{
    Rewriter *rw = &forwarder->rw;
    if (node_at(&rw->flow, value)->kind != NODE_FULL)
        return value;
    const uint32_t key[] = {value, rw->original.instance};
    NodeId *copy = map_entry(&forwarder->stored_fills, key, sizeof key);
    if (*copy == NO_INDEX) {
        Node stored = derived_node(rw, NODE_COPY, value, &value, 1);
        stored.site = node_at(&rw->flow, value)->site;
        stored.tuning = node_at(&rw->flow, value)->tuning;
        *copy = add_untiled(rw, stored);
    }
    return *copy;
}

static void note_write(Forwarder *forwarder, History *history)
{
    const Graph *graph = forwarder->rw.flow.graph;
    const Node *write = &forwarder->rw.original;
    const bool is_plain = write->kind == NODE_ASSEMBLE && !write->atomic_add &&
                          nesting_of(forwarder, write->inputs[0]) < MAX_NESTING;
    if (!is_plain || !is_current(history, graph, write) || history->writes.count == MAX_WRITES_KEPT)
        history->writes.count = 0;
    history->instance = write->instance;
    history->shape = node_tensor_shape(graph, write);
    if (is_plain)
        VEC_PUSH(&history->writes,
                 (Write){region_of_access(write), stored_part(forwarder, write->inputs[0])});
}

// It returns NO_INDEX if the read must stay.
static NodeId forward_read(Forwarder *forwarder, History *history)
{
    Rewriter *rw = &forwarder->rw;
    const Region region = region_of_access(&rw->original);
    const size_t first_added = rw->flow.nodes.count;
    int64_t parts_left = MAX_WRITES_KEPT;
    const NodeId id = is_current(history, rw->flow.graph, &rw->original)
                          ? add_joined(rw, &history->writes, &region, 0, &parts_left)
                          : NO_INDEX;
    if (id != NO_INDEX && id >= first_added) {
        const uint32_t deeper = nesting_of(forwarder, id) + 1;
        forwarder->nesting.items[id] = deeper;
    }
    return id;
}

Dataflow forward_assembles(const Dataflow *flow, Arena *arena)
{
    const Graph *graph = flow->graph;
    Forwarder forwarder = {.rw = rewriter_of(flow, arena),
                           .histories = MEM_NEW(History, graph->tensors.count)};
    Rewriter *rw = &forwarder.rw;
    while (rewriter_next(rw)) {
        const Node *node = &rw->original;
        NodeId id = NO_INDEX;
        if (node_names_tensor(node) && is_plain_workspace(&graph->tensors.items[node->tensor])) {
            if (node_is_write(node))
                note_write(&forwarder, &forwarder.histories[node->tensor]);
            else
                id = forward_read(&forwarder, &forwarder.histories[node->tensor]);
        }
        rewriter_replace(rw, id == NO_INDEX ? add_node(rw, node) : id);
    }
    for (size_t i = 0; i < graph->tensors.count; i++)
        VEC_FREE(&forwarder.histories[i].writes);
    free(forwarder.histories);
    VEC_FREE(&forwarder.nesting);
    map_free(&forwarder.stored_fills);
    return rewriter_finish(rw);
}
