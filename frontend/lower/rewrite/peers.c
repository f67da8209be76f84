#include "frontend/lower/rewrite/peers.h"

// A node's depth is the largest number of products on a path to it, itself included. A path may
// pass through a tensor, whose parts are not told apart.
static uint32_t *find_depths(const Dataflow *flow)
{
    uint32_t *depth = MEM_NEW(uint32_t, flow->nodes.count);
    uint32_t *of_tensor = MEM_NEW(uint32_t, flow->graph->tensors.count);
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        depth[id] = node->kind == NODE_READ ? of_tensor[node->tensor] : 0;
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX && depth[node->inputs[i]] > depth[id])
                depth[id] = depth[node->inputs[i]];
        depth[id] += node->kind == NODE_MATMUL;
        if (node_is_write(node) && depth[id] > of_tensor[node->tensor])
            of_tensor[node->tensor] = depth[id];
    }
    free(of_tensor);
    return depth;
}

uint32_t *count_peers(const Target *target, const Dataflow *flow)
{
    uint32_t *depth = find_depths(flow);
    uint32_t *peers = MEM_NEW(uint32_t, flow->nodes.count);
    NodeId *first_peer = MEM_NEW(NodeId, flow->nodes.count);
    Map firsts = {0};
    uint32_t instances_seen = 0, submits = 0;
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        first_peer[id] = id;
        if (node->kind == NODE_MATMUL && !instance_is_pinned(target, instance_of(flow, node))) {
            while (instances_seen <= node->instance)
                submits += flow->graph->instances.items[instances_seen++].after_submit;
            const int64_t key[] = {submits, depth[id], shape_elements(&node->extent)};
            NodeId *first = map_entry(&firsts, key, sizeof key);
            *first = first_peer[id] = *first == NO_INDEX ? id : *first;
        }
        peers[first_peer[id]]++;
    }
    for (NodeId id = 0; id < flow->nodes.count; id++)
        peers[id] = peers[first_peer[id]];
    map_free(&firsts);
    free(first_peer);
    free(depth);
    return peers;
}
