#include "frontend/lower/fuse/fuse.h"

#include "frontend/lower/fuse/compute_at.h"
#include "frontend/lower/fuse/merge.h"
#include "frontend/lower/fuse/scopes.h"
#include "frontend/lower/fuse/structure.h"

static void hand_off(Fusion *fusion, NodeId id)
{
    if (fusion->ops[id].scratch != NO_INDEX)
        return;
    fusion->ops[id].scratch = (uint32_t)fusion->handoffs.count;
    VEC_PUSH(&fusion->handoffs, id);
}

static bool is_vector_cluster(const FusedGraph *fused, uint32_t index)
{
    const Cluster *cluster = cluster_at(fused, index);
    return cluster->core_kind == CORE_VECTOR && cluster->member_count;
}

static void form_clusters(Fuser *fuser)
{
    ScopedOps ops = order_by_scope(fuser);
    for (size_t i = 0; i < ops.count;) {
        const uint32_t scope = ops.items[i].scope;
        const size_t first_cluster = fuser->fusion->clusters.count;
        for (; i < ops.count && ops.items[i].scope == scope; i++)
            join_cluster(fuser, ops.items[i].id, scope);
        if (scope != NO_INDEX)
            close_scope(fuser, scope, first_cluster);
    }
    VEC_FREE(&ops);
}

static void fuse_segment(const FusedGraph *fused, Fusion *fusion, NodeId first, NodeId end)
{
    const size_t first_cluster = fusion->clusters.count;
    Fuser fuser = fuser_of_segment(fused, fusion, first, end);
    form_clusters(&fuser);

    // Late is better than early: an op that moves up to its producer makes that task wait for the
    // op's other inputs as well.
    IndexVec order = clusters_by_level(fusion, first_cluster);
    for (size_t i = order.count; i-- > 0;)
        if (is_vector_cluster(fused, order.items[i]))
            merge_with_neighbour(&fuser, order.items[i], TOWARDS_CONSUMERS);
    VEC_EACH (index, &order)
        if (is_vector_cluster(fused, *index))
            merge_with_neighbour(&fuser, *index, TOWARDS_PRODUCERS);
    for (size_t i = order.count; i-- > 0;)
        if (is_vector_cluster(fused, order.items[i]))
            compute_at_consumer_or_root(&fuser, order.items[i]);

    VEC_EACH (index, &order)
        if (cluster_at(fused, *index)->member_count && cluster_at(fused, *index)->root == *index)
            VEC_PUSH(&fusion->roots, *index);
    VEC_FREE(&order);
    fuser_free(&fuser);
}

// Hands off what the op takes from other tasks. If it reduces a value of its own cluster, that
// value notes it, so that each tile can be reduced while it is fresh.
static void settle_inputs(const FusedGraph *fused, Fusion *fusion, NodeId id)
{
    EACH_EDGE (edge, fused->edges, id) {
        FusedOp *producer = &fusion->ops[edge->producer];
        if (root_of(fused, edge->producer) != root_of(fused, id)) {
            hand_off(fusion, edge->producer);
        } else if (node_at(fused->flow, id)->kind == NODE_REDUCE && edge->direct &&
                   producer->cluster == fusion->ops[id].cluster) {
            fusion->ops[id].next_reducer = producer->first_reducer;
            producer->first_reducer = id;
        }
    }
}

Fusion fuse_ops(const Target *target, const Products *products, const Citation *citations,
                const Edges *edges)
{
    const Dataflow *flow = &products->flow;
    Fusion fusion = {.ops = MEM_NEW(FusedOp, flow->nodes.count)};
    const FusedGraph fused = {target, flow, products, citations, edges, &fusion};
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        fusion.ops[id] = (FusedOp){.cluster = NO_INDEX,
                                   .next_member = NO_INDEX,
                                   .first_reducer = NO_INDEX,
                                   .scratch = NO_INDEX};
        if (edges->of_node[id].outlives_segment)
            hand_off(&fusion, id);
    }
    if (target->traits->merges_by_likeness)
        find_structures(&fused, fusion.ops);
    for (NodeId first = 0, end = 0; first < flow->nodes.count; first = end) {
        while (end < flow->nodes.count && segment_at(flow, end) == segment_at(flow, first))
            end++;
        fuse_segment(&fused, &fusion, first, end);
    }
    for (NodeId id = 0; id < flow->nodes.count; id++)
        settle_inputs(&fused, &fusion, id);
    return fusion;
}
