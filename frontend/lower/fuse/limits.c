#include "frontend/lower/fuse/limits.h"

#include "frontend/plan/vector_tile.h"

#include <inttypes.h>

enum { MAX_TILE_OPS = 20000000 };

static int64_t tile_ops_of(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    if (node->kind != NODE_MATMUL)
        return tile_count(node_domain(fused->flow, node), &op_at(fused, id)->tile);
    const PlannedMatmul *planned = plan_of(fused->products, id);
    int64_t count = planned->problem.batch;
    for (int32_t dim = 0; dim < DIM_COUNT; dim++)
        count = mul_saturating(count,
                               ceil_div(planned->problem.extent[dim], planned->plan.tile.l0[dim]));
    return count;
}

static bool check_tile_ops(const FusedGraph *fused, Diag *diag)
{
    int64_t total = 0, most = 0;
    Site heaviest = NO_SITE;
    for (NodeId id = 0; id < fused->flow->nodes.count; id++) {
        const int64_t count = op_at(fused, id)->cluster == NO_INDEX ? 0 : tile_ops_of(fused, id);
        total = add_saturating(total, count);
        if (count > most) {
            most = count;
            heaviest = node_at(fused->flow, id)->site;
        }
    }
    return total <= MAX_TILE_OPS ||
           diag_invalid(diag, heaviest,
                        "the kernel makes %" PRId64 " tile ops (%" PRId64 " at this op), and the "
                        "limit is %d million; use larger tiles or a smaller problem",
                        total, most, MAX_TILE_OPS / 1000000);
}

// The workspace as a whole is checked once it is laid out.
static bool check_handoffs_fit(const FusedGraph *fused, Diag *diag)
{
    const int64_t hbm_bytes = fused->target->chip->hbm_bytes;
    VEC_EACH (id, &fused->fusion->handoffs) {
        const Node *node = node_at(fused->flow, *id);
        if (node_bytes(node) > hbm_bytes)
            return diag_invalid(diag, node->site,
                                "this op's result takes %" PRId64 " bytes, and the limit is the "
                                "chip's HBM, %" PRId64
                                " bytes; make it a part at a time, in a loop",
                                node_bytes(node), hbm_bytes);
    }
    return true;
}

bool check_size_limits(const FusedGraph *fused, Diag *diag)
{
    return check_tile_ops(fused, diag) && check_handoffs_fit(fused, diag);
}
