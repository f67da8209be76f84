#include "frontend/lower/rewrite/rewriter.h"

static Rewriter start(const Graph *graph, const Node *nodes, size_t count, const uint32_t *segments,
                      Arena *arena)
{
    Rewriter rw = {
        .flow = {.graph = graph},
        .old_id = NO_INDEX,
        .old_nodes = nodes,
        .old_segments = segments,
        .old_count = count,
        .new_id_of = MEM_NEW(NodeId, count),
        .arena = arena,
    };
    VEC_RESERVE(&rw.flow.nodes, count);
    return rw;
}

Rewriter rewriter_of(const Dataflow *flow, Arena *arena)
{
    return start(flow->graph, flow->nodes.items, flow->nodes.count, flow->segment_of.items, arena);
}

Rewriter rewriter_of_graph(const Graph *graph, Arena *arena)
{
    return start(graph, graph->nodes.items, graph->nodes.count, NULL, arena);
}

bool rewriter_next(Rewriter *rw)
{
    rw->old_id = rw->old_id == NO_INDEX ? 0 : rw->old_id + 1;
    if (rw->old_id == rw->old_count)
        return false;
    rw->original = rw->old_nodes[rw->old_id];
    rw->segment = rw->old_segments ? rw->old_segments[rw->old_id] : 0;
    rw->inputs.count = 0;
    for (uint32_t i = 0; i < rw->original.input_count; i++) {
        const NodeId input = rw->original.inputs[i];
        VEC_PUSH(&rw->inputs, input == NO_INDEX ? NO_INDEX : rw->new_id_of[input]);
    }
    rw->original.inputs = rw->inputs.items;
    return true;
}

void rewriter_replace(Rewriter *rw, NodeId id)
{
    rw->new_id_of[rw->old_id] = id;
}

Dataflow rewriter_finish(Rewriter *rw)
{
    VEC_FREE(&rw->inputs);
    free(rw->new_id_of);
    return rw->flow;
}

Node derived_node(const Rewriter *rw, NodeKind kind, NodeId like, const NodeId *inputs,
                  uint32_t input_count)
{
    return (Node){
        .kind = kind,
        .dtype = node_at(&rw->flow, like)->dtype,
        .extent = node_at(&rw->flow, like)->extent,
        .input_count = input_count,
        .inputs = inputs,
        .instance = rw->original.instance,
        .site = rw->original.site,
        .tuning = rw->original.tuning,
    };
}

Node derived_cast(const Rewriter *rw, const NodeId *input, DType dtype)
{
    Node cast = derived_node(rw, NODE_ELEMENTWISE, *input, input, 1);
    cast.dtype = dtype;
    cast.op = OP_VCAST;
    cast.saturate = !dtype_is_float(dtype);
    return cast;
}

// Most passes change few nodes, so the old node's list often serves for the new one.
static const NodeId *lasting_inputs(const Rewriter *rw, const Node *node)
{
    const Node *old = &rw->old_nodes[rw->old_id];
    if (node->input_count == 0)
        return NULL;
    if (node->input_count == old->input_count &&
        memcmp(node->inputs, old->inputs, node->input_count * sizeof(NodeId)) == 0)
        return old->inputs;
    return arena_copy(rw->arena, node->inputs, node->input_count, sizeof(NodeId));
}

NodeId add_node(Rewriter *rw, const Node *node)
{
    VEC_PUSH(&rw->flow.nodes, *node);
    VEC_LAST(&rw->flow.nodes).inputs = lasting_inputs(rw, node);
    VEC_PUSH(&rw->flow.segment_of, rw->segment);
    return (NodeId)rw->flow.nodes.count - 1;
}

NodeId add_scalar(Rewriter *rw, DType dtype, Number value)
{
    Node scalar = {.kind = NODE_SCALAR, .dtype = dtype, .instance = rw->original.instance};
    scalar.value = number_round(value, dtype);
    return add_node(rw, &scalar);
}

static const Tuning *without_vec_tile(Rewriter *rw, const Tuning *tuning)
{
    if (rw->tiled != tuning) {
        Tuning *untiled = arena_copy(rw->arena, tuning, 1, sizeof *untiled);
        untiled->vec_tile = (Shape){0};
        rw->tiled = tuning;
        rw->untiled = untiled;
    }
    return rw->untiled;
}

NodeId add_untiled(Rewriter *rw, Node node)
{
    node.tuning = without_vec_tile(rw, node.tuning);
    return add_node(rw, &node);
}

void rewriter_untile(Rewriter *rw)
{
    rw->original.tuning = without_vec_tile(rw, rw->original.tuning);
}

NodeId add_copy(Rewriter *rw, NodeId input)
{
    return add_untiled(rw, derived_node(rw, NODE_COPY, input, &input, 1));
}
