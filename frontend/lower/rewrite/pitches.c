#include "frontend/lower/rewrite/pitches.h"

// Gives 0 if the rows should stay as they are. Short rows do, since several fit one request.
static uint32_t padded_pitch(const Target *target, const Dataflow *flow, const Node *node)
{
    if (node->extent.rank != 2 || node->extent.extent[0] == 1 || node_is_view(node) ||
        node_names_tensor(node) || node->kind == NODE_INDEX_SELECT ||
        !instance_is_pinned(target, instance_of(flow, node)))
        return 0;
    const int64_t element_bytes = dtype_bytes(node->dtype),
                  line_bytes = target->chip->l2.line_bytes;
    const int64_t unit_bytes = target->chip->dma.min_request_bytes;
    const int64_t row_bytes = node->extent.extent[1] * element_bytes;
    if (row_bytes <= unit_bytes || row_bytes % unit_bytes == 0 || row_bytes > INT32_MAX)
        return 0;
    const int64_t multiple = 2 * row_bytes > line_bytes ? line_bytes : unit_bytes;
    return (uint32_t)(round_up(row_bytes, multiple) / element_bytes);
}

// A view could run across the padding, and an indexed move needs rows that lie evenly.
static bool needs_dense_inputs(const Node *node)
{
    return node_is_view(node) || node->kind == NODE_INDEX_SELECT ||
           node->kind == NODE_INDEXED_STORE;
}

void pad_scratch_rows(const Target *target, Dataflow *flow)
{
    VEC_OF_ZEROS(&flow->pitch_of, flow->nodes.count);
    uint32_t *pitch_of = flow->pitch_of.items;
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        if (node->kind != NODE_MATMUL)
            continue;
        pitch_of[id] = padded_pitch(target, flow, node);
        for (uint32_t side = 0; side < 2; side++)
            pitch_of[node->inputs[side]] =
                padded_pitch(target, flow, node_at(flow, node->inputs[side]));
    }
    VEC_EACH (node, &flow->nodes)
        for (uint32_t i = 0; needs_dense_inputs(node) && i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                pitch_of[node->inputs[i]] = 0;
}
