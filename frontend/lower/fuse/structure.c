#include "frontend/lower/fuse/structure.h"

static uint64_t own_structure(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    uint64_t structure = structure_with(node->kind, node->input_count);
    if (node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE)
        structure = structure_with(structure, node->op);
    if (node->kind != NODE_MATMUL)
        return structure;
    const PlannedMatmul *planned = plan_of(fused->products, id);
    const int64_t k = planned->problem.extent[DIM_K];
    const int64_t words[] = {ceil_div(k, planned->plan.tile.l0[DIM_K]),
                             ceil_div(k, planned->plan.tile.l1[DIM_K]), node->matmul.trans_a,
                             node->matmul.trans_b, node->inputs[MATMUL_BIAS] != NO_INDEX};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        structure = structure_with(structure, (uint64_t)words[i]);
    return structure;
}

void find_structures(const FusedGraph *fused, FusedOp *ops)
{
    for (NodeId id = 0; id < fused->flow->nodes.count; id++) {
        const Node *node = node_at(fused->flow, id);
        if (!node_does_work(node))
            continue;
        ops[id].structure = own_structure(fused, id);
        EACH_EDGE (edge, fused->edges, id)
            if (node_at(fused->flow, edge->producer)->instance == node->instance)
                ops[id].structure =
                    structure_with(ops[id].structure, ops[edge->producer].structure);
    }
    for (NodeId id = (NodeId)fused->flow->nodes.count; id-- > 0;)
        EACH_EDGE (edge, fused->edges, id)
            if (node_at(fused->flow, edge->producer)->instance ==
                node_at(fused->flow, id)->instance)
                ops[edge->producer].sequel += structure_with(ops[id].sequel, ops[id].structure);
}
