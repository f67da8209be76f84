// Decides which ops share tasks, and so which values must pass through GM.
#include "frontend/lower/fuse.h"
#include "frontend/lower/pieces.h"

#include <inttypes.h>

static void give_scratch(Lowering *lw, NodeId id)
{
    LoweredValue *value = value_at(lw, id);
    if (value->scratch != NO_INDEX)
        return;
    value->scratch = (uint32_t)lw->scratches.count;
    const int64_t size_bytes =
        mul_saturating(shape_elements(&value->node.extent), dtype_bytes(value->node.dtype));
    VEC_PUSH(&lw->scratches, (Scratch){value->node.dtype, size_bytes, value->site, value->label,
                                       NO_INDEX, 0, false});
}

// Has the op that computes an assemble's value store it there itself, where it can.
static bool forward_write(Lowering *lw, NodeId id)
{
    LoweredValue *write = value_at(lw, id);
    NodeId source = write->node.inputs[0];
    while (node_at(lw, source)->kind == NODE_RESHAPE)
        source = node_at(lw, source)->inputs[0];
    LoweredValue *producer = value_at(lw, source);
    if (!node_does_work(&producer->node) || producer->segment != write->segment ||
        (producer->node.kind == NODE_MATMUL && !cube_can_store(lw, source, id)))
        return false;
    write->is_forwarded = true;
    write->next_write = producer->first_write;
    producer->first_write = id;
    return true;
}

// `visited` holds, by node, the last consumer that reached it through a view, plus 1.
static void find_edges(Lowering *lw, NodeId id, NodeId *visited, IndexVec *pending)
{
    LoweredValue *value = value_at(lw, id);
    const Node *node = &value->node;
    const bool permutes = node->kind == NODE_TRANSPOSE;
    value->first_edge = (uint32_t)lw->edges.count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const NodeId input = node->inputs[i];
        if (input != NO_INDEX && node_does_work(node_at(lw, input)))
            VEC_PUSH(&lw->edges, (Edge){input, !permutes});
        else if (input != NO_INDEX)
            VEC_PUSH(pending, input);
    }
    while (pending->count) {
        const NodeId reached = VEC_POP(pending);
        const Node *source = node_at(lw, reached);
        if (visited[reached] == id + 1)
            continue;
        visited[reached] = id + 1;
        if (node_does_work(source))
            VEC_PUSH(&lw->edges, (Edge){reached, false});
        for (uint32_t i = 0; node_is_view(source) && i < source->input_count; i++)
            VEC_PUSH(pending, source->inputs[i]);
    }
    value->edge_count = (uint32_t)lw->edges.count - value->first_edge;
}

static void connect_values(Lowering *lw)
{
    NodeId *visited = MEM_NEW(NodeId, lw->values.count);
    IndexVec pending = {0};
    for (NodeId id = 0; id < lw->values.count; id++) {
        const LoweredValue *value = value_at(lw, id);
        if (!node_does_work(&value->node) ||
            (value->node.kind == NODE_ASSEMBLE && forward_write(lw, id)))
            continue;
        find_edges(lw, id, visited, &pending);
        for (uint32_t i = 0; i < value->edge_count; i++) {
            const NodeId producer = lw->edges.items[value->first_edge + i].producer;
            if (value_at(lw, producer)->segment != value->segment)
                give_scratch(lw, producer);
        }
    }
    VEC_FREE(&pending);
    free(visited);
}

static void route_edges(Lowering *lw, NodeId id)
{
    LoweredValue *value = value_at(lw, id);
    for (uint32_t i = 0; i < value->edge_count; i++) {
        const Edge *edge = &lw->edges.items[value->first_edge + i];
        if (host_of(lw, edge->producer) != host_of(lw, id)) {
            give_scratch(lw, edge->producer);
        } else if (value->node.kind == NODE_REDUCE && edge->direct &&
                   value_at(lw, edge->producer)->group == value->group) {
            value->next_reducer = value_at(lw, edge->producer)->first_reducer;
            value_at(lw, edge->producer)->first_reducer = id;
        }
    }
}

static int64_t tile_ops_of(const Lowering *lw, const LoweredValue *value)
{
    if (value->node.kind != NODE_MATMUL)
        return tile_count(node_domain(lw, &value->node), &value->tile);
    const PlannedMatmul *planned = &lw->plans.items[value->plan];
    int64_t count = planned->problem.batch;
    for (int32_t dim = 0; dim < DIM_COUNT; dim++)
        count = mul_saturating(count,
                               ceil_div(planned->problem.extent[dim], planned->plan.tile.l0[dim]));
    return count;
}

static bool check_tile_op_limit(const Lowering *lw)
{
    int64_t total = 0, most = 0;
    Site heaviest = NO_SITE;
    VEC_EACH (value, &lw->values) {
        const int64_t count = value->group == NO_INDEX ? 0 : tile_ops_of(lw, value);
        total = add_saturating(total, count);
        if (count > most) {
            most = count;
            heaviest = value->node.site;
        }
    }
    return total <= MAX_TILE_OPS ||
           diag_invalid(lw->diag, heaviest,
                        "the kernel makes %" PRId64 " tile ops (%" PRId64 " at this op), and the "
                        "limit is %d million; use larger tiles or a smaller problem",
                        total, most, MAX_TILE_OPS / 1000000);
}

// The whole workspace is checked once it is laid out; this refuses the hopeless at once.
static bool check_intermediates_fit(const Lowering *lw)
{
    VEC_EACH (scratch, &lw->scratches)
        if (scratch->size_bytes > lw->chip->hbm_bytes)
            return diag_invalid(lw->diag, program_site_at(lw->program, scratch->site),
                                "this op's result takes %" PRId64 " bytes, and the limit is the "
                                "chip's HBM, %" PRId64
                                " bytes; make it a part at a time, in a loop",
                                scratch->size_bytes, lw->chip->hbm_bytes);
    return true;
}

bool partition(Lowering *lw)
{
    connect_values(lw);
    for (NodeId first = 0, end = 0; first < lw->values.count; first = end) {
        while (end < lw->values.count && value_at(lw, end)->segment == value_at(lw, first)->segment)
            end++;
        fuse_segment(lw, first, end);
    }
    for (NodeId id = 0; id < lw->values.count; id++)
        route_edges(lw, id);
    return check_tile_op_limit(lw) && check_intermediates_fit(lw);
}
