// Which nodes the evaluator keeps as arrays and for how long, and so how much memory it needs.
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

static int64_t array_bytes(const Node *node)
{
    const int64_t flag_bytes = node->kind == NODE_READ;
    return mul_saturating(shape_elements(&node->extent), dtype_bytes(node->dtype) + flag_bytes);
}

static int64_t changing_tensor_bytes(const Graph *graph)
{
    int64_t total = 0;
    VEC_EACH (tensor, &graph->tensors) {
        if (role_is_read_only(tensor->role))
            continue;
        const Shape *shape = &tensor->type.shape;
        const int64_t per_flag = tensor->role == ROLE_WORKSPACE ? 1 : shape_cols(shape);
        total = add_saturating(total, tensor_bytes(&tensor->type));
        total = add_saturating(total, shape_elements(shape) / per_flag);
    }
    return total;
}

int64_t evaluation_peak_bytes(const Graph *graph)
{
    Lifetime *lifetimes = eval_lifetimes(graph);
    int64_t held = changing_tensor_bytes(graph), peak = held;
    for (NodeId id = 0; id < graph->nodes.count && peak < INT64_MAX; id++) {
        if (lifetimes[id].kept)
            held = add_saturating(held, array_bytes(&graph->nodes.items[id]));
        peak = max_i64(peak, held);
        for (NodeId old = lifetimes[id].first_freed; old != NO_INDEX; old = lifetimes[old].sibling)
            held -= array_bytes(&graph->nodes.items[old]);
    }
    free(lifetimes);
    return peak;
}
