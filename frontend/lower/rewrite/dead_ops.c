#include "frontend/lower/rewrite/dead_ops.h"

#include "frontend/lower/rewrite/rewriter.h"

static bool *find_live_nodes(const Dataflow *flow)
{
    bool *live = MEM_NEW(bool, flow->nodes.count);
    for (size_t id = flow->nodes.count; id-- > 0;) {
        const Node *node = node_at(flow, (NodeId)id);
        live[id] |= node_is_write(node);
        for (uint32_t i = 0; live[id] && i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                live[node->inputs[i]] = true;
    }
    return live;
}

Dataflow drop_dead_ops(const Dataflow *flow, Arena *arena)
{
    bool *live = find_live_nodes(flow);
    Rewriter rw = rewriter_of(flow, arena);
    while (rewriter_next(&rw))
        if (live[rw.old_id])
            rewriter_replace(&rw, add_node(&rw, &rw.original));
    free(live);
    return rewriter_finish(&rw);
}
