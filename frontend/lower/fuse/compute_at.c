#include "frontend/lower/fuse/compute_at.h"

#include "frontend/lower/fuse/vector_tiles.h"
#include "frontend/lower/layout/pieces.h"

// Appends the pieces of its inputs that the op reads in the first subgraph of its cluster.
static void find_first_pieces(const FusedGraph *fused, NodeId id, PieceVec *pieces)
{
    const Dataflow *flow = fused->flow;
    const Node *node = node_at(flow, id);
    // An indexed store takes its indices from GM.
    const uint32_t input_count = node->kind == NODE_INDEXED_STORE ? 1 : node->input_count;
    for (uint32_t i = 0; i < input_count; i++) {
        Region band = {.extent = node_rearranges(node) ? node->extent
                                                       : node_at(flow, node->inputs[i])->extent};
        for (int32_t axis = 0; axis < band.extent.rank; axis++)
            band.extent.extent[axis] =
                min_i64(band.extent.extent[axis], cluster_of(fused, id)->band.extent[axis]);
        if (node->kind == NODE_BITCAST)
            band = bitcast_input_region(flow, node, &band);
        int64_t strides[MAX_RANK];
        row_major_strides(&band.extent, strides);
        const Nest nest = nest_of_input(flow, node, i, &band, strides);
        find_pieces(flow, node->inputs[i], &nest, pieces);
    }
}

// Returns the part of the producer that the consumer's first subgraph reads. Rank 0 means none.
static Region first_demand(const FusedGraph *fused, const Use *use)
{
    const Shape *produced = &node_at(fused->flow, use->producer)->extent;
    PieceVec pieces = {0};
    find_first_pieces(fused, use->consumer, &pieces);
    Region demand = {0};
    VEC_EACH (piece, &pieces) {
        if (piece->source != use->producer)
            continue;
        const Region bounds = nest_bounds(&piece->nest, produced);
        demand = demand.extent.rank ? region_hull(&demand, &bounds) : bounds;
    }
    VEC_FREE(&pieces);
    return demand;
}

// Tells whether the consumer's tasks could compute the producer's tiles without much repetition:
// either each is computed once, or they are a cheap broadcast operand.
static bool pays_along(const FusedGraph *fused, const Use *use)
{
    const Cluster *producer = cluster_of(fused, use->producer);
    const Cluster *consumer = cluster_of(fused, use->consumer);
    const Region demand = first_demand(fused, use);
    if (demand.extent.rank == 0 || !both_tiles_fit(fused, use))
        return false;
    const Region bands = region_round_out(&demand, &producer->band, &producer->domain);
    const int64_t computed =
        mul_saturating(tile_count(&bands.extent, &producer->band), band_count(consumer));
    if (computed > band_count(producer) &&
        (producer->reduced_axes || shape_elements(&bands.extent) > shape_elements(&consumer->band)))
        return false;
    return shape_equal(&node_at(fused->flow, use->producer)->tuning->vec_tile,
                       &node_at(fused->flow, use->consumer)->tuning->vec_tile) ||
           options_allow_fusing(fused, use);
}

// Returns the vector root that has room for the cluster and alone needs its values, or NO_INDEX.
static uint32_t only_consumer(const FusedGraph *fused, const Cluster *cluster, const Uses *leaving)
{
    if (leaving->count == 0 || cluster->scope != NO_INDEX || cluster->computes_once)
        return NO_INDEX;
    const uint32_t root = root_of(fused, leaving->items[0].consumer);
    if (cluster_at(fused, root)->core_kind != CORE_VECTOR ||
        !admits_outsiders(fused, cluster_at(fused, root)) ||
        cluster_at(fused, root)->member_count + cluster->member_count > MAX_FUSED_OPS)
        return NO_INDEX;
    EACH_MEMBER (id, fused, cluster)
        if (op_is_stored(fused, id))
            return NO_INDEX;
    VEC_EACH (use, leaving)
        if (root_of(fused, use->consumer) != root || use->through_gm)
            return NO_INDEX;
    return root;
}

// Gives every member of the cluster this tile, cut to its own domain.
static void set_tile(Fuser *fuser, Cluster *cluster, const Shape *tile)
{
    EACH_MEMBER (id, fuser->fused, cluster)
        fuser->fusion->ops[id].tile = member_vec_tile(fuser->fused, id, tile);
    cluster->band = band_of(cluster, tile);
}

// Tells whether the consumer has an `auto` tile, and reduces just what it demands down its columns.
static bool reduces_demand_downwards(const FusedGraph *fused, NodeId consumer, const Shape *demand)
{
    const Cluster *cluster = cluster_of(fused, consumer);
    const int32_t rows = cluster->band.rank - 2;
    return demand->rank >= 2 && rows >= 0 && cluster->choice != NO_INDEX && !cluster->whole_axes &&
           cluster->reduced_axes == 1U << rows &&
           node_at(fused->flow, consumer)->kind == NODE_REDUCE &&
           demand->extent[demand->rank - 2] == cluster->band.extent[rows] &&
           shape_cols(demand) == shape_cols(&cluster->band);
}

// Under `auto`, the producer's tile is whatever one subgraph of the consumer needs, if UB has room
// for that. Rank 0 means that no tile will do.
static Shape tile_for_demand(const FusedGraph *fused, const Cluster *cluster, const Use *use)
{
    Shape tile = first_demand(fused, use).extent;
    if (tile.rank == 0 || cluster->reduced_axes)
        return (Shape){0};
    if (cluster_tile_leaves_room(fused, cluster, &tile))
        return tile;

    const Shape *part = &op_at(fused, use->consumer)->tile;
    if (shape_elements(&tile) == shape_cols(&tile)) {
        // A long row, such as one of weights, goes in the consumer's parts.
        tile = vec_tile_within(part, &tile);
    } else if (reduces_demand_downwards(fused, use->consumer, &tile)) {
        // Tall columns go in equal parts, so that no tile lies across two subgraphs.
        int64_t *height = &tile.extent[tile.rank - 2];
        const int64_t whole = *height;
        for (*height = part->extent[part->rank - 2]; whole % *height != 0;)
            --*height;
        if (2 * *height <= part->extent[part->rank - 2])
            return (Shape){0};
    }
    return cluster_tile_leaves_room(fused, cluster, &tile) ? tile : (Shape){0};
}

// A reduction that takes its producer's tiles as they are need not copy them into its own.
static void match_height(Fuser *fuser, const Use *use)
{
    const FusedGraph *fused = fuser->fused;
    const Shape demand = first_demand(fused, use).extent,
                *made = &op_at(fused, use->producer)->tile;
    if (!reduces_demand_downwards(fused, use->consumer, &demand) || shape_equal(made, &demand))
        return;
    Shape tile = op_at(fused, use->consumer)->tile;
    tile.extent[tile.rank - 2] = made->extent[made->rank - 2];
    set_tile(fuser, &fuser->fusion->clusters.items[op_at(fused, use->consumer)->cluster], &tile);
}

static void plan_root(Fuser *fuser, Cluster *cluster)
{
    const FusedGraph *fused = fuser->fused;
    cluster->choice = choose_cluster_plan(fused, cluster);
    VectorPlan plan = taken_vector_plan(fused->target->choices, cluster->choice);
    EACH_MEMBER (id, fused, cluster)
        if (cluster->scope != NO_INDEX && node_at(fused->flow, id)->kind == NODE_COPY)
            plan.tile = tile_in_half_ub(fused, plan.tile, node_at(fused->flow, id)->dtype);
    set_tile(fuser, cluster, &plan.tile);
    cluster->merge = plan.merge;
}

void compute_at_consumer_or_root(Fuser *fuser, uint32_t index)
{
    const FusedGraph *fused = fuser->fused;
    Cluster *cluster = &fuser->fusion->clusters.items[index];
    Uses leaving = uses_leaving(fuser, index, TOWARDS_CONSUMERS);
    const uint32_t root = only_consumer(fused, cluster, &leaving);
    const bool is_auto = cluster->band.rank == 0;
    bool pays = root != NO_INDEX;
    if (pays && is_auto) {
        const Shape tile = tile_for_demand(fused, cluster, &leaving.items[0]);
        pays = tile.rank != 0;
        if (pays)
            set_tile(fuser, cluster, &tile);
    }
    VEC_EACH (use, &leaving)
        pays = pays && pays_along(fused, use);

    if (pays) {
        cluster->root = root;
        fuser->fusion->clusters.items[root].member_count += cluster->member_count;
        // Ops after a read-back may keep the producer apart, and must not change the sum's order.
        if (is_auto && !fused->target->is_open_ended)
            match_height(fuser, &leaving.items[0]);
    } else if (is_auto) {
        plan_root(fuser, cluster);
    }
    VEC_FREE(&leaving);
}
