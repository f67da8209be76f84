#include "frontend/lower/rewrite/dead_ops.h"

#include "frontend/lower/rewrite/rewriter.h"

static bool *find_live_nodes(const Graph *graph)
{
    bool *live = MEM_NEW(bool, graph->nodes.count);
    for (size_t id = graph->nodes.count; id-- > 0;) {
        const Node *node = &graph->nodes.items[id];
        live[id] |= node_is_write(node);
        for (uint32_t i = 0; live[id] && i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                live[node->inputs[i]] = true;
    }
    return live;
}

Dataflow drop_dead_ops(const Graph *graph, Arena *arena)
{
    bool *live = find_live_nodes(graph);
    Rewriter rw = rewriter_of_graph(graph, arena);
    while (rewriter_next(&rw))
        if (live[rw.old_id])
            rewriter_replace(&rw, add_node(&rw, &rw.original));
    free(live);
    return rewriter_finish(&rw);
}
