// Which nodes the evaluator keeps as arrays, and for how long.
#include "frontend/eval/evaluator.h"

// A longer chain of views and cats is cut by a copy, so that following it cannot exhaust the stack.
enum { LONGEST_CHAIN = 64 };

static void keep_computed_nodes(const Graph *graph, Lifetime *lifetimes)
{
    uint32_t *chain = MEM_NEW(uint32_t, graph->nodes.count);
    for (NodeId id = 0; id < graph->nodes.count; id++) {
        const Node *node = &graph->nodes.items[id];
        for (uint32_t i = 0; node_only_names(node) && i < node->input_count; i++)
            if (chain[node->inputs[i]] >= chain[id])
                chain[id] = chain[node->inputs[i]] + 1;
        const bool kept = node_only_names(node) ? chain[id] > LONGEST_CHAIN : !node_is_write(node);
        if (kept)
            chain[id] = 0;
        lifetimes[id] = (Lifetime){kept, id, NO_INDEX, NO_INDEX};
    }
    free(chain);
}

Lifetime *eval_lifetimes(const Graph *graph)
{
    Lifetime *lifetimes = MEM_NEW(Lifetime, graph->nodes.count);
    keep_computed_nodes(graph, lifetimes);

    NodeId *next_write = MEM_NEW(NodeId, graph->tensors.count);
    for (size_t i = 0; i < graph->tensors.count; i++)
        next_write[i] = NO_INDEX;
    for (NodeId id = (NodeId)graph->nodes.count; id-- > 0;) {
        const Node *node = &graph->nodes.items[id];
        Lifetime *life = &lifetimes[id];
        if (node_is_write(node))
            next_write[node->tensor] = id;
        // A read must be copied if its tensor changes while it is still wanted.
        if (node->kind == NODE_READ && next_write[node->tensor] <= life->last_use)
            life->kept = true;

        const NodeId inputs_used = life->kept ? id : life->last_use;
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX && lifetimes[node->inputs[i]].last_use < inputs_used)
                lifetimes[node->inputs[i]].last_use = inputs_used;
        if (life->kept) {
            life->sibling = lifetimes[life->last_use].first_freed;
            lifetimes[life->last_use].first_freed = id;
        }
    }
    free(next_write);
    return lifetimes;
}
