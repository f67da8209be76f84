#include "frontend/lower/citations.h"

Citation *cite_ops(const Dataflow *flow, Program *program)
{
    Citation *citations = MEM_NEW(Citation, flow->nodes.count);
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        if (node_does_work(node) || node->kind == NODE_INDEX_SELECT || node->kind == NODE_UNDEFINED)
            citations[id].site = program_site(program, node->site);
        if (node_does_work(node))
            citations[id].label = program_label(program, node->tuning->label);
    }
    return citations;
}
