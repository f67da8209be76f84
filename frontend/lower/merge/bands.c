#include "frontend/lower/merge/bands.h"

#include "frontend/graph/coordinates.h"
#include "frontend/lower/layout/pieces.h"

static Shape band_grid(const Cluster *cluster)
{
    Shape grid = cluster->domain;
    for (int32_t axis = 0; axis < grid.rank; axis++)
        grid.extent[axis] = ceil_div(grid.extent[axis], cluster->band.extent[axis]);
    return grid;
}

Region band_region(const FusedGraph *fused, Band band)
{
    const Cluster *cluster = cluster_at(fused, band.cluster);
    const Shape grid = band_grid(cluster);
    Region region = {.extent = cluster->band};
    for (int32_t axis = grid.rank; axis-- > 0; band.index /= grid.extent[axis]) {
        region.origin[axis] = band.index % grid.extent[axis] * cluster->band.extent[axis];
        region.extent.extent[axis] =
            min_i64(cluster->band.extent[axis], cluster->domain.extent[axis] - region.origin[axis]);
    }
    return region;
}

Region bands_holding(const Cluster *cluster, const Region *region)
{
    Region box = {.extent.rank = cluster->band.rank};
    for (int32_t axis = 0; axis < box.extent.rank; axis++) {
        const int64_t size = cluster->band.extent[axis];
        box.origin[axis] = region->origin[axis] / size;
        box.extent.extent[axis] =
            ceil_div(region->origin[axis] + region->extent.extent[axis], size) - box.origin[axis];
    }
    return box;
}

bool next_band(const Cluster *cluster, const Region *box, Region *cell, int64_t *index)
{
    const Shape grid = band_grid(cluster);
    Shape one = grid;
    for (int32_t axis = 0; axis < one.rank; axis++)
        one.extent[axis] = 1;
    if (!region_next_tile(box, &one, cell))
        return false;
    *index = row_major_index(&grid, cell->origin);
    return true;
}

bool note_region(Map *seen, uint32_t owner, const Region *region)
{
    uint32_t *entry = region_entry(seen, owner, region);
    const bool is_new = *entry == NO_INDEX;
    *entry = 0;
    return is_new;
}

static void add_nest_demands(const FusedGraph *fused, NodeId id, const Nest *nest, Demands *out)
{
    PieceVec pieces = {0};
    find_pieces(fused->flow, id, nest, &pieces);
    VEC_EACH (piece, &pieces)
        if (op_at(fused, piece->source)->cluster != NO_INDEX)
            VEC_PUSH(out, (Demand){piece->source,
                                   nest_bounds(&piece->nest,
                                               &node_at(fused->flow, piece->source)->extent)});
    VEC_FREE(&pieces);
}

void add_demands(const FusedGraph *fused, NodeId id, const Region *region, Demands *out)
{
    if (op_at(fused, id)->cluster != NO_INDEX) {
        VEC_PUSH(out, (Demand){id, *region});
    } else if (node_is_view(node_at(fused->flow, id))) {
        int64_t strides[MAX_RANK];
        row_major_strides(&region->extent, strides);
        const Nest nest = nest_of_node(fused->flow, id, region, strides);
        add_nest_demands(fused, id, &nest, out);
    }
}

// Returns the part of `shape` that goes with a part of a cluster's domain. It is all of an axis
// that the shape broadcasts or the cluster reduces.
static Region part_for(const Cluster *cluster, const Region *part, const Shape *shape)
{
    Region region = {.extent = *shape};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] == 1 || cluster->reduced_axes >> axis & 1)
            continue;
        region.origin[axis] = part->origin[axis];
        region.extent.extent[axis] = part->extent.extent[axis];
    }
    return region;
}

static void add_op_demands(const FusedGraph *fused, NodeId id, const Region *part, Demands *out)
{
    const Dataflow *flow = fused->flow;
    const Node *node = node_at(flow, id);
    const Cluster *cluster = cluster_of(fused, id);
    const Region own = part_for(cluster, part, &node->extent);
    EACH_EDGE (edge, fused->edges, id)
        if (edge->through_gm)
            VEC_PUSH(out,
                     (Demand){edge->producer, {.extent = node_at(flow, edge->producer)->extent}});
    if (node_rearranges(node)) {
        int64_t strides[MAX_RANK];
        row_major_strides(&own.extent, strides);
        const Nest nest = nest_of_input(flow, node, 0, &own, strides);
        add_nest_demands(fused, node->inputs[0], &nest, out);
        return;
    }
    const uint32_t input_count = node->kind == NODE_INDEXED_STORE ? 1 : node->input_count;
    for (uint32_t i = 0; i < input_count; i++) {
        const Region needed =
            node->kind == NODE_BITCAST
                ? bitcast_input_region(flow, node, &own)
                : part_for(cluster, part, &node_at(flow, node->inputs[i])->extent);
        add_demands(fused, node->inputs[i], &needed, out);
    }
}

// This much of a cluster's domain is still to be looked at.
typedef struct {
    uint32_t cluster;
    Region part;
} Pending;

typedef VEC(Pending) Pendings;

static void add_pending(const FusedGraph *fused, const Demand *demand, Pendings *pendings)
{
    const Cluster *cluster = cluster_of(fused, demand->producer);
    const Pending added = {op_at(fused, demand->producer)->cluster,
                           region_round_out(&demand->region, &cluster->band, &cluster->domain)};
    VEC_EACH (pending, pendings) {
        if (pending->cluster == added.cluster) {
            pending->part = region_hull(&pending->part, &added.part);
            return;
        }
    }
    VEC_PUSH(pendings, added);
}

// Consumers come first, so that each cluster is looked at once.
static Pending take_latest(const FusedGraph *fused, Pendings *pendings)
{
    Pending *latest = pendings->items;
    VEC_EACH (pending, pendings)
        if (cluster_at(fused, pending->cluster)->level > cluster_at(fused, latest->cluster)->level)
            latest = pending;
    const Pending taken = *latest;
    *latest = VEC_POP(pendings);
    return taken;
}

void add_band_demands(const FusedGraph *fused, Band band, Demands *out)
{
    Pendings pendings = {0};
    Demands own = {0};
    VEC_PUSH(&pendings, (Pending){band.cluster, band_region(fused, band)});
    while (pendings.count) {
        const Pending pending = take_latest(fused, &pendings);
        const Cluster *cluster = cluster_at(fused, pending.cluster);
        own.count = 0;
        EACH_MEMBER (id, fused, cluster)
            if (fused->edges->of_node[id].edge_count)
                add_op_demands(fused, id, &pending.part, &own);
        VEC_EACH (demand, &own) {
            const uint32_t source = op_at(fused, demand->producer)->cluster;
            if (source == pending.cluster && cluster->scope == NO_INDEX)
                continue;
            if (is_computed_at_consumer(fused, source) &&
                cluster_at(fused, source)->root == cluster->root)
                add_pending(fused, demand, &pendings);
            else
                VEC_PUSH(out, *demand);
        }
    }
    VEC_FREE(&own);
    VEC_FREE(&pendings);
}
