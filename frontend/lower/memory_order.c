#include "frontend/lower/memory_order.h"

#include "frontend/lower/lowering.h"

typedef struct {
    const Graph *graph;
    NodeOrder *order;
    NodeId *last_use;   // the last node that touches this one's elements; a write touches its own
    IndexVec *accesses; // by tensor: those whose last use may still lie in the current segment
    NodeId segment_start;
} Ordering;

static void find_last_uses(Ordering *ordering)
{
    for (NodeId id = (NodeId)ordering->graph->nodes.count; id-- > 0;) {
        const Node *node = &ordering->graph->nodes.items[id];
        if (node_is_write(node)) {
            ordering->order[id].live = true;
            ordering->last_use[id] = id;
        }
        if (!ordering->order[id].live)
            continue;
        const NodeId use = node_is_view(node) ? ordering->last_use[id] : id;
        for (uint32_t i = 0; i < node->input_count; i++) {
            const NodeId input = node->inputs[i];
            if (input == NO_INDEX)
                continue;
            ordering->order[input].live = true;
            if (use > ordering->last_use[input])
                ordering->last_use[input] = use;
        }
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
    const Node *nodes = ordering->graph->nodes.items;
    IndexVec *accesses = &ordering->accesses[nodes[id].tensor];
    NodeId start = ordering->segment_start;
    size_t kept = 0;
    for (size_t i = 0; i < accesses->count; i++) {
        const NodeId earlier = accesses->items[i];
        if (ordering->last_use[earlier] < ordering->segment_start)
            continue;
        accesses->items[kept++] = earlier;
        if ((!node_is_write(&nodes[id]) && !node_is_write(&nodes[earlier])) ||
            !may_overlap(&nodes[id], &nodes[earlier]))
            continue;
        if (ordering->last_use[earlier] >= id) {
            ordering->order[earlier].needs_snapshot = true;
            ordering->last_use[earlier] = earlier;
        }
        if (ordering->last_use[earlier] >= start)
            start = ordering->last_use[earlier] + 1;
    }
    accesses->count = kept;
    VEC_PUSH(accesses, id);
    ordering->segment_start = start;
    ordering->order[start].starts_segment = true;
}

NodeOrder *find_memory_order(const Graph *graph)
{
    Ordering ordering = {
        .graph = graph,
        .order = MEM_NEW(NodeOrder, graph->nodes.count),
        .last_use = MEM_NEW(NodeId, graph->nodes.count),
        .accesses = MEM_NEW(IndexVec, graph->tensors.count),
    };
    find_last_uses(&ordering);
    for (NodeId id = 0; id < graph->nodes.count; id++) {
        const Node *node = &graph->nodes.items[id];
        if (id == 0 || node->instance != node[-1].instance) {
            ordering.segment_start = id;
            ordering.order[id].starts_segment = true;
        }
        if (node_is_write(node) || (node->kind == NODE_READ && ordering.order[id].live &&
                                    !role_is_read_only(graph->tensors.items[node->tensor].role)))
            order_access(&ordering, id);
    }
    for (size_t i = 0; i < graph->tensors.count; i++)
        VEC_FREE(&ordering.accesses[i]);
    free(ordering.accesses);
    free(ordering.last_use);
    return ordering.order;
}
