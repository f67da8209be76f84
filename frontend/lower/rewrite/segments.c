#include "frontend/lower/rewrite/segments.h"

#include "frontend/lower/layout/pieces.h"
#include "frontend/lower/layout/region_set.h"
#include "frontend/lower/rewrite/in_place.h"
#include "frontend/lower/rewrite/rewriter.h"

typedef struct {
    NodeId last_use; // This node is the last to touch its elements; a write touches its own.
    bool starts_segment;
    bool needs_snapshot; // Elements that it only names are overwritten before its last use.
    NodeId last_user;    // This node is the last to want those elements, or their snapshot.
    bool is_rewritten;   // It is a read whose elements a write replaces in the same segment.
} NodeOrder;

// These are the reads of one tensor, or its writes, in program order.
typedef struct {
    IndexVec nodes;
    VEC(Region) regions;
    uint32_t passed; // The walk through the nodes has passed this many.
    RegionSet *open; // It holds those passed whose last use may lie in the current segment.
} Accesses;

typedef struct {
    Accesses reads, writes;
    const Shape *frame; // Their regions lie in this shape, which is that of the first write.
} TensorAccesses;

typedef struct {
    const Dataflow *flow;
    NodeOrder *order;
    TensorAccesses *tensors;
    IndexVec clashes;
    uint32_t *use_counts;
    NodeId segment_start;
} Ordering;

static bool may_conflict(const Dataflow *flow, const Node *node)
{
    return node_names_tensor(node) &&
           !role_is_read_only(flow->graph->tensors.items[node->tensor].role);
}

// Like a view, an index_select is loaded by the ops that use it.
static bool is_loaded_late(const Node *node)
{
    return node_is_view(node) || node->kind == NODE_INDEX_SELECT;
}

// Finds, for each node, the changing tensor in which its elements or its indices lie. NO_INDEX
// stands for none, and the number of tensors for several.
static uint32_t *find_changing_sources(const Dataflow *flow)
{
    uint32_t *sources = MEM_NEW(uint32_t, flow->nodes.count);
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        sources[id] = may_conflict(flow, node) ? node->tensor : NO_INDEX;
        for (uint32_t i = 0; is_loaded_late(node) && i < node->input_count; i++) {
            const uint32_t source = sources[node->inputs[i]];
            if (source != NO_INDEX && source != sources[id])
                sources[id] =
                    sources[id] == NO_INDEX ? source : (uint32_t)flow->graph->tensors.count;
        }
    }
    return sources;
}

// If a table changes while rows chosen from it are still wanted, those rows are copied, not it.
static void find_last_uses(const Dataflow *flow, NodeOrder *order)
{
    const size_t any_tensor = flow->graph->tensors.count;
    uint32_t *sources = find_changing_sources(flow);
    NodeId *next_write = MEM_NEW(NodeId, any_tensor + 1);
    for (size_t i = 0; i <= any_tensor; i++)
        next_write[i] = NO_INDEX;
    for (NodeId id = (NodeId)flow->nodes.count; id-- > 0;) {
        const Node *node = node_at(flow, id);
        if (node_is_write(node))
            order[id].last_use = next_write[node->tensor] = next_write[any_tensor] = id;
        order[id].needs_snapshot = node->kind == NODE_INDEX_SELECT && sources[id] != NO_INDEX &&
                                   next_write[sources[id]] <= order[id].last_use;
        order[id].last_user = order[id].last_use;
        const NodeId use =
            is_loaded_late(node) && !order[id].needs_snapshot ? order[id].last_use : id;
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX && use > order[node->inputs[i]].last_use)
                order[node->inputs[i]].last_use = use;
    }
    free(next_write);
    free(sources);
}

static Accesses *accesses_like(TensorAccesses *tensors, const Node *node)
{
    return node_is_write(node) ? &tensors[node->tensor].writes : &tensors[node->tensor].reads;
}

// A scatter is taken to touch its whole tensor.
static Region region_touched(const Dataflow *flow, const Node *node, const Shape *frame)
{
    if (node->kind == NODE_SCATTER || node->kind == NODE_INDEXED_STORE)
        return (Region){.extent = *frame};
    const Region region = region_of_access(node);
    const Shape *shape = node_tensor_shape(flow->graph, node);
    if (shape_equal(shape, frame))
        return region;
    // A box of one shape is seldom a box of another, so its bounds stand for it.
    int64_t strides[MAX_RANK];
    row_major_strides(shape, strides);
    const Nest nest = nest_of_region(&region, strides, strides);
    return nest_bounds(&nest, frame);
}

static TensorAccesses *list_accesses(const Dataflow *flow)
{
    TensorAccesses *tensors = MEM_NEW(TensorAccesses, flow->graph->tensors.count);
    for (size_t i = 0; i < flow->graph->tensors.count; i++)
        tensors[i].frame = &flow->graph->tensors.items[i].type.shape;
    for (NodeId id = (NodeId)flow->nodes.count; id-- > 0;) {
        const Node *node = node_at(flow, id);
        if (node_is_write(node))
            tensors[node->tensor].frame = node_tensor_shape(flow->graph, node);
    }
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        if (!may_conflict(flow, node))
            continue;
        Accesses *accesses = accesses_like(tensors, node);
        VEC_PUSH(&accesses->nodes, id);
        VEC_PUSH(&accesses->regions, region_touched(flow, node, tensors[node->tensor].frame));
    }
    return tensors;
}

static void accesses_free(Accesses *accesses)
{
    VEC_FREE(&accesses->nodes);
    VEC_FREE(&accesses->regions);
    region_set_free(accesses->open);
}

// Starts a segment after the last use of each earlier access that overlaps node `id`'s region. It
// starts as early as it can, so that `id` stays with the ops that feed it. Those accesses then lie
// in past segments, and need never be looked at again.
static void separate(Ordering *ordering, NodeId id, const Region *region, Accesses *earlier)
{
    if (!earlier->open)
        return;
    ordering->clashes.count = 0;
    region_set_take_overlapping(earlier->open, region, &ordering->clashes);
    VEC_EACH (index, &ordering->clashes) {
        NodeOrder *order = &ordering->order[earlier->nodes.items[*index]];
        if (order->last_use < id && order->last_use >= ordering->segment_start &&
            rewrites_in_place(ordering->flow, ordering->use_counts, earlier->nodes.items[*index],
                              id)) {
            order->is_rewritten = true;
            continue;
        }
        if (order->last_use >= id) {
            order->needs_snapshot = true;
            order->last_use = earlier->nodes.items[*index];
        }
        if (order->last_use >= ordering->segment_start)
            ordering->segment_start = order->last_use + 1;
    }
}

static void order_access(Ordering *ordering, NodeId id)
{
    const Node *node = node_at(ordering->flow, id);
    Accesses *own = accesses_like(ordering->tensors, node);
    const Region *region = &own->regions.items[own->passed];
    separate(ordering, id, region, &ordering->tensors[node->tensor].writes);
    if (node_is_write(node))
        separate(ordering, id, region, &ordering->tensors[node->tensor].reads);
    ordering->order[ordering->segment_start].starts_segment = true;
    if (!own->open)
        own->open = region_set_new(own->regions.items, (uint32_t)own->regions.count);
    region_set_add(own->open, own->passed++);
}

static NodeOrder *find_memory_order(const Dataflow *flow)
{
    Ordering ordering = {
        .flow = flow,
        .order = MEM_NEW(NodeOrder, flow->nodes.count),
        .tensors = list_accesses(flow),
        .use_counts = count_uses(flow),
    };
    find_last_uses(flow, ordering.order);
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        if (id == 0 || node->instance != node[-1].instance) {
            ordering.segment_start = id;
            ordering.order[id].starts_segment = true;
        }
        if (may_conflict(flow, node))
            order_access(&ordering, id);
    }
    for (size_t i = 0; i < flow->graph->tensors.count; i++) {
        accesses_free(&ordering.tensors[i].reads);
        accesses_free(&ordering.tensors[i].writes);
    }
    free(ordering.tensors);
    free(ordering.use_counts);
    VEC_FREE(&ordering.clashes);
    return ordering.order;
}

// Equal reads of one segment see the same elements. Once they are one node, a task loads them once.
static NodeId add_read(Rewriter *rw, Map *reads)
{
    const Node *read = &rw->original;
    int64_t key[2 + 2 * MAX_RANK] = {read->tensor, [1 + 2 * MAX_RANK] = (intptr_t)read->alias};
    memcpy(&key[1], read->offset, (size_t)read->extent.rank * sizeof *key);
    memcpy(&key[1 + MAX_RANK], read->extent.extent, (size_t)read->extent.rank * sizeof *key);
    NodeId *latest = map_entry(reads, key, sizeof key);
    if (*latest == NO_INDEX || segment_at(&rw->flow, *latest) != rw->segment)
        *latest = add_node(rw, read);
    return *latest;
}

// A read states no options, so its copy enters the scope of the op that wants it.
static NodeId add_snapshot(Rewriter *rw, NodeId id, const Node *user)
{
    Node copy = derived_node(rw, NODE_COPY, id, &id, 1);
    if (user->instance == copy.instance && user->tuning->option[OPTION_SG_SET_SCOPE] != NO_SCOPE)
        copy.tuning = user->tuning;
    return add_untiled(rw, copy);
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
        if (order[rw.old_id].is_rewritten)
            rw.flow.nodes.items[id].is_rewritten = true;
        const NodeOrder *own = &order[rw.old_id];
        rewriter_replace(
            &rw, own->needs_snapshot ? add_snapshot(&rw, id, node_at(flow, own->last_user)) : id);
    }
    map_free(&reads);
    free(order);
    return rewriter_finish(&rw);
}
