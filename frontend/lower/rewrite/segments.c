#include "frontend/lower/rewrite/segments.h"

#include "frontend/lower/rewrite/rewriter.h"

typedef struct {
    NodeId last_use; // This node is the last to touch its elements; a write touches its own.
    bool starts_segment;
    bool needs_snapshot; // It is a read whose elements are overwritten before its last use.
} NodeOrder;

typedef struct {
    const Dataflow *flow;
    NodeOrder *order;
    IndexVec *accesses; // Each tensor lists those whose last use may lie in the current segment.
    NodeId segment_start;
} Ordering;

static void find_last_uses(const Dataflow *flow, NodeOrder *order)
{
    for (NodeId id = (NodeId)flow->nodes.count; id-- > 0;) {
        const Node *node = node_at(flow, id);
        if (node_is_write(node))
            order[id].last_use = id;
        const NodeId use = node_is_view(node) ? order[id].last_use : id;
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX && use > order[node->inputs[i]].last_use)
                order[node->inputs[i]].last_use = use;
    }
}

// A scatter is taken to touch its whole tensor.
static bool may_overlap(const Node *a, const Node *b)
{
    if (a->kind == NODE_SCATTER || b->kind == NODE_SCATTER)
        return true;
    for (int32_t axis = 0; axis < a->extent.rank; axis++)
        if (a->offset[axis] >= b->offset[axis] + b->extent.extent[axis] ||
            b->offset[axis] >= a->offset[axis] + a->extent.extent[axis])
            return false;
    return true;
}

// Ends the segment as early as it can, so that `id` stays with the ops that feed it.
static void order_access(Ordering *ordering, NodeId id)
{
    const Node *nodes = ordering->flow->nodes.items;
    IndexVec *accesses = &ordering->accesses[nodes[id].tensor];
    NodeId start = ordering->segment_start;
    size_t kept = 0;
    for (size_t i = 0; i < accesses->count; i++) {
        const NodeId earlier = accesses->items[i];
        NodeOrder *order = &ordering->order[earlier];
        if (order->last_use < ordering->segment_start)
            continue;
        accesses->items[kept++] = earlier;
        if ((!node_is_write(&nodes[id]) && !node_is_write(&nodes[earlier])) ||
            !may_overlap(&nodes[id], &nodes[earlier]))
            continue;
        if (order->last_use >= id) {
            order->needs_snapshot = true;
            order->last_use = earlier;
        }
        if (order->last_use >= start)
            start = order->last_use + 1;
    }
    accesses->count = kept;
    VEC_PUSH(accesses, id);
    ordering->segment_start = start;
    ordering->order[start].starts_segment = true;
}

static NodeOrder *find_memory_order(const Dataflow *flow)
{
    const Graph *graph = flow->graph;
    Ordering ordering = {
        .flow = flow,
        .order = MEM_NEW(NodeOrder, flow->nodes.count),
        .accesses = MEM_NEW(IndexVec, graph->tensors.count),
    };
    find_last_uses(flow, ordering.order);
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        if (id == 0 || node->instance != node[-1].instance) {
            ordering.segment_start = id;
            ordering.order[id].starts_segment = true;
        }
        if (node_names_tensor(node) && !role_is_read_only(graph->tensors.items[node->tensor].role))
            order_access(&ordering, id);
    }
    for (size_t i = 0; i < graph->tensors.count; i++)
        VEC_FREE(&ordering.accesses[i]);
    free(ordering.accesses);
    return ordering.order;
}

// Equal reads of one segment see the same elements. Once they are one node, a task loads them once.
static NodeId add_read(Rewriter *rw, Map *reads)
{
    const Node *read = &rw->original;
    int64_t key[1 + 2 * MAX_RANK] = {read->tensor};
    memcpy(&key[1], read->offset, (size_t)read->extent.rank * sizeof *key);
    memcpy(&key[1 + MAX_RANK], read->extent.extent, (size_t)read->extent.rank * sizeof *key);
    NodeId *latest = map_entry(reads, key, sizeof key);
    if (*latest == NO_INDEX || segment_at(&rw->flow, *latest) != rw->segment)
        *latest = add_node(rw, read);
    return *latest;
}

Dataflow cut_segments(const Dataflow *flow, Arena *arena)
{
    NodeOrder *order = find_memory_order(flow);
    Map reads = {0};
    Rewriter rw = rewriter_of(flow, arena);
    for (uint32_t segment = 0; rewriter_next(&rw);) {
        segment += order[rw.old_id].starts_segment;
        rw.segment = segment;
        const NodeId id =
            rw.original.kind == NODE_READ ? add_read(&rw, &reads) : add_node(&rw, &rw.original);
        rewriter_replace(&rw, order[rw.old_id].needs_snapshot ? add_copy(&rw, id) : id);
    }
    map_free(&reads);
    free(order);
    return rewriter_finish(&rw);
}
