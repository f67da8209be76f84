#include "frontend/lower/rewrite/in_place.h"

// The search goes back this many nodes, so that compiling takes time in proportion to the kernel.
enum { MAX_NODES_BETWEEN = 1024 };

uint32_t *count_uses(const Dataflow *flow)
{
    uint32_t *counts = MEM_NEW(uint32_t, flow->nodes.count);
    VEC_EACH (node, &flow->nodes)
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                counts[node->inputs[i]]++;
    return counts;
}

static bool name_one_box(const Dataflow *flow, const Node *read, const Node *write)
{
    return shape_equal(&read->extent, &write->extent) &&
           shape_equal(node_tensor_shape(flow->graph, read),
                       node_tensor_shape(flow->graph, write)) &&
           memcmp(read->offset, write->offset, (size_t)read->extent.rank * sizeof *read->offset) ==
               0;
}

// Tells whether `id` is the read, or a reshape of it that is its only use.
static bool stands_for(const Dataflow *flow, const uint32_t *use_counts, NodeId id, NodeId read)
{
    while (id != read && node_at(flow, id)->kind == NODE_RESHAPE &&
           use_counts[node_at(flow, id)->inputs[0]] == 1)
        id = node_at(flow, id)->inputs[0];
    return id == read;
}

// Elementwise ops and reductions keep every element in its place, or in that of its row.
bool rewrites_in_place(const Dataflow *flow, const uint32_t *use_counts, NodeId earlier,
                       NodeId write)
{
    const Node *read = node_at(flow, earlier), *store = node_at(flow, write);
    if (read->kind != NODE_READ || store->kind != NODE_ASSEMBLE ||
        write - earlier > MAX_NODES_BETWEEN || !name_one_box(flow, read, store))
        return false;
    const NodeId value = before_reshapes(flow, store->inputs[0]);
    if (value <= earlier)
        return false;
    bool leads_to_write[MAX_NODES_BETWEEN] = {0};
    leads_to_write[value - earlier] = true;
    NodeId old = NO_INDEX;
    uint32_t uses = 0;
    for (NodeId id = value; id > earlier; id--) {
        const Node *node = node_at(flow, id);
        if (!leads_to_write[id - earlier] ||
            (node->kind != NODE_ELEMENTWISE && node->kind != NODE_REDUCE))
            continue;
        for (const NodeId *input = node->inputs; input < node->inputs + node->input_count;
             input++) {
            if (*input > earlier)
                leads_to_write[*input - earlier] = true;
            if (stands_for(flow, use_counts, *input, earlier) &&
                shape_equal(node_domain(flow, node), &node_at(flow, value)->extent)) {
                old = *input;
                uses++;
            }
        }
    }
    return old != NO_INDEX && uses == use_counts[old];
}
