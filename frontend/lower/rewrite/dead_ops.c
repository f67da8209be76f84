#include "frontend/lower/rewrite/dead_ops.h"

#include "frontend/lower/rewrite/rewriter.h"

// Tells of each tensor whether its last contents matter. The caller frees this.
static bool *find_wanted_tensors(const Graph *graph, Temporaries temporaries)
{
    bool *wanted = MEM_NEW(bool, graph->tensors.count);
    for (size_t i = 0; i < graph->tensors.count; i++)
        wanted[i] =
            temporaries == TEMPORARIES_KEPT || graph->tensors.items[i].role != ROLE_WORKSPACE;
    VEC_EACH (read_back, &graph->read_backs)
        wanted[read_back->tensor] = true;
    return wanted;
}

static bool *find_live_nodes(const Dataflow *flow, Temporaries temporaries)
{
    bool *wanted = find_wanted_tensors(flow->graph, temporaries);
    bool *live = MEM_NEW(bool, flow->nodes.count);
    for (size_t id = flow->nodes.count; id-- > 0;) {
        const Node *node = node_at(flow, (NodeId)id);
        live[id] |= node_is_write(node) && wanted[node->tensor];
        if (live[id] && node_names_tensor(node))
            wanted[node->tensor] = true;
        for (uint32_t i = 0; live[id] && i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                live[node->inputs[i]] = true;
    }
    free(wanted);
    return live;
}

Dataflow drop_dead_ops(const Dataflow *flow, Temporaries temporaries, Arena *arena)
{
    bool *live = find_live_nodes(flow, temporaries);
    Rewriter rw = rewriter_of(flow, arena);
    while (rewriter_next(&rw))
        if (live[rw.old_id])
            rewriter_replace(&rw, add_node(&rw, &rw.original));
    free(live);
    return rewriter_finish(&rw);
}
