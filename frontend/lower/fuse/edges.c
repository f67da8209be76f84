#include "frontend/lower/fuse/edges.h"

#include "frontend/lower/layout/matrices.h"

typedef struct {
    const Dataflow *flow;
    Edges edges;
    uint32_t *reached_by; // Each node has the mark of the last search that reached it.
    IndexVec pending;
    IndexVec pending_in_gm; // These are the data and the indices of indexed moves.
} EdgeFinder;

// Has the op that computes an assemble's value store it there itself, where it can.
static bool forward_write(EdgeFinder *finder, NodeId id)
{
    const Dataflow *flow = finder->flow;
    const NodeId source = before_reshapes(flow, node_at(flow, id)->inputs[0]);
    const Node *producer = node_at(flow, source);
    if (!node_does_work(producer) || segment_at(flow, source) != segment_at(flow, id) ||
        (producer->kind == NODE_MATMUL && !cube_can_store(flow, source, id)))
        return false;
    NodeEdges *of_node = finder->edges.of_node;
    of_node[id].is_forwarded = true;
    of_node[id].next_write = of_node[source].first_write;
    of_node[source].first_write = id;
    return true;
}

static void add_edge(EdgeFinder *finder, NodeId consumer, Edge edge)
{
    VEC_PUSH(&finder->edges.list, edge);
    finder->edges.of_node[consumer].edge_count++;
    if (segment_at(finder->flow, edge.producer) != segment_at(finder->flow, consumer))
        finder->edges.of_node[edge.producer].outlives_segment = true;
}

// Empties a list of nodes that op `id` uses, looking through views for their producers.
static void connect_pending(EdgeFinder *finder, NodeId id, IndexVec *pending, bool through_gm)
{
    const uint32_t mark = 2 * id + 1 + through_gm;
    while (pending->count) {
        const NodeId reached = VEC_POP(pending);
        const Node *source = node_at(finder->flow, reached);
        if (finder->reached_by[reached] == mark)
            continue;
        finder->reached_by[reached] = mark;
        if (node_does_work(source))
            add_edge(finder, id, (Edge){reached, .through_gm = through_gm});
        for (uint32_t i = 0; !node_does_work(source) && i < source->input_count; i++)
            VEC_PUSH(node_is_view(source) ? pending : &finder->pending_in_gm, source->inputs[i]);
    }
}

static void connect(EdgeFinder *finder, NodeId id)
{
    const Node *node = node_at(finder->flow, id);
    for (uint32_t i = 0; i < node->input_count; i++) {
        const NodeId input = node->inputs[i];
        if (input == NO_INDEX)
            continue;
        if (node->kind == NODE_INDEXED_STORE && i == INDEXED_INDICES)
            VEC_PUSH(&finder->pending_in_gm, input);
        else if (node_does_work(node_at(finder->flow, input)))
            add_edge(finder, id,
                     (Edge){input,
                            .direct = node->kind != NODE_TRANSPOSE && node->kind != NODE_BITCAST});
        else
            VEC_PUSH(&finder->pending, input);
    }
    connect_pending(finder, id, &finder->pending, false);
    connect_pending(finder, id, &finder->pending_in_gm, true);
}

Edges find_edges(const Dataflow *flow)
{
    EdgeFinder finder = {
        .flow = flow,
        .edges.of_node = MEM_NEW(NodeEdges, flow->nodes.count),
        .reached_by = MEM_NEW(uint32_t, flow->nodes.count),
    };
    VEC_RESERVE(&finder.edges.list, flow->nodes.count);
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        finder.edges.of_node[id] =
            (NodeEdges){.first_edge = (uint32_t)finder.edges.list.count, .first_write = NO_INDEX};
        if (node_does_work(node) && !(node->kind == NODE_ASSEMBLE && forward_write(&finder, id)))
            connect(&finder, id);
    }
    VEC_FREE(&finder.pending);
    VEC_FREE(&finder.pending_in_gm);
    free(finder.reached_by);
    return finder.edges;
}

void edges_free(Edges *edges)
{
    VEC_FREE(&edges->list);
    free(edges->of_node);
}
