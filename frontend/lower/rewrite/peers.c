#include "frontend/lower/rewrite/peers.h"

uint32_t *count_peers(const Target *target, const Dataflow *flow)
{
    uint32_t *depth = MEM_NEW(uint32_t, flow->nodes.count);
    uint32_t *peers = MEM_NEW(uint32_t, flow->nodes.count);
    NodeId *first_peer = MEM_NEW(NodeId, flow->nodes.count);
    Map firsts = {0};
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX && depth[node->inputs[i]] > depth[id])
                depth[id] = depth[node->inputs[i]];
        first_peer[id] = id;
        if (node->kind == NODE_MATMUL && !instance_is_pinned(target, instance_of(flow, node))) {
            const int64_t key[] = {node->site.line, ++depth[id], shape_elements(&node->extent)};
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
