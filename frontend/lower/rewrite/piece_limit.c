#include "frontend/lower/rewrite/piece_limit.h"

#include "frontend/graph/ops.h"
#include "frontend/lower/layout/pieces.h"

// A kernel has at most this many nodes too, so only cats that repeat their parts can pass it.
enum { MAX_OPERAND_PIECES = 5000000 };

// These bounds are quick to find. They differ because a view may leave pieces of its input out.
typedef struct {
    int64_t low, high;
} PieceBounds;

static PieceBounds bounds_of(const Node *node, const PieceBounds *known)
{
    if (!node_is_view(node))
        return (PieceBounds){1, 1};
    PieceBounds sum = {0};
    for (uint32_t i = 0; i < node->input_count; i++) {
        sum.low = add_saturating(sum.low, known[node->inputs[i]].low);
        sum.high = add_saturating(sum.high, known[node->inputs[i]].high);
    }
    return (PieceBounds){node->kind == NODE_VIEW ? 1 : sum.low, sum.high};
}

static bool is_within_limit(const Dataflow *flow, NodeId id, PieceBounds *bounds)
{
    if (bounds->low <= MAX_OPERAND_PIECES && bounds->high > MAX_OPERAND_PIECES)
        bounds->low = bounds->high = count_pieces(flow, id, MAX_OPERAND_PIECES);
    return bounds->low <= MAX_OPERAND_PIECES;
}

bool check_piece_limit(const Dataflow *flow, Diag *diag)
{
    PieceBounds *bounds = MEM_NEW(PieceBounds, flow->nodes.count);
    bool ok = true;
    for (NodeId id = 0; ok && id < flow->nodes.count; id++) {
        const Node *node = node_at(flow, id);
        bounds[id] = bounds_of(node, bounds);
        for (uint32_t i = 0; ok && node_is_op(node) && i < node->input_count; i++) {
            const NodeId input = node->inputs[i];
            ok = input == NO_INDEX || is_within_limit(flow, input, &bounds[input]) ||
                 diag_invalid(diag, node->site,
                              "an operand of this %s is joined from more than the limit of %d "
                              "million pieces, each of which takes a move; repeat elements with "
                              "expand, or assemble some of the cats into a tensor first",
                              node_name(node), MAX_OPERAND_PIECES / 1000000);
        }
    }
    free(bounds);
    return ok;
}
