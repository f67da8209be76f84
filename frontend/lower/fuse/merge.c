#include "frontend/lower/fuse/merge.h"

#include "frontend/lower/fuse/vector_tiles.h"

// A cluster repeats a member's tiles in each band that broadcasts them, and beside a row op.
static bool would_repeat(const Cluster *cluster, const Cluster *merged)
{
    return cluster->computes_once &&
           (merged->whole_axes || !shape_equal(&cluster->domain, &merged->domain));
}

// Widens `into` to span `other` too. It fails if their elements or their reductions do not line up.
static bool span_both(Cluster *into, const Cluster *other)
{
    if (into->core_kind != CORE_VECTOR || other->core_kind != CORE_VECTOR ||
        into->domain.rank != other->domain.rank || into->band.rank != other->band.rank ||
        into->member_count + other->member_count > MAX_FUSED_OPS ||
        (into->reduced_axes && other->reduced_axes && into->reduced_axes != other->reduced_axes))
        return false;
    const Cluster own = *into;
    into->whole_axes |= other->whole_axes;
    for (int32_t axis = 0; axis < into->domain.rank; axis++) {
        const int64_t mine = into->domain.extent[axis], theirs = other->domain.extent[axis];
        if (mine != theirs && mine != 1 && theirs != 1 && !(into->whole_axes >> axis & 1))
            return false;
        into->domain.extent[axis] = max_i64(mine, theirs);
        into->band.extent[axis] = max_i64(into->band.extent[axis], other->band.extent[axis]);
    }
    into->member_count += other->member_count;
    into->reduced_axes |= other->reduced_axes;
    into->computes_once |= other->computes_once;
    into->band = band_of(into, &into->band);
    return !would_repeat(&own, into) && !would_repeat(other, into);
}

// Moves the members of cluster `from` into cluster `to`, keeping them in program order.
static void move_members(Fusion *fusion, uint32_t from, uint32_t to)
{
    Cluster *emptied = &fusion->clusters.items[from];
    NodeId *place = &fusion->clusters.items[to].first_member;
    for (NodeId id = emptied->first_member; id != NO_INDEX;) {
        FusedOp *op = &fusion->ops[id];
        const NodeId next = op->next_member;
        while (*place < id)
            place = &fusion->ops[*place].next_member;
        op->cluster = to;
        op->next_member = *place;
        *place = id;
        id = next;
    }
    emptied->member_count = 0;
    emptied->first_member = NO_INDEX;
}

// Tells whether both ends cut the axes that they share at the same places. `auto` matches only
// itself.
static bool tiled_alike(const FusedGraph *fused, NodeId producer, NodeId consumer)
{
    const Shape *one = &op_at(fused, producer)->tile, *other = &op_at(fused, consumer)->tile;
    if (one->rank != other->rank)
        return false;
    const Shape *domains[] = {node_domain(fused->flow, node_at(fused->flow, producer)),
                              node_domain(fused->flow, node_at(fused->flow, consumer))};
    const Node *user = node_at(fused->flow, consumer);
    for (int32_t axis = 0; axis < one->rank; axis++) {
        const int64_t length = domains[0]->extent[axis];
        const bool takes_whole = node_is_row_op(user) && axis == user->axis;
        if (takes_whole ? one->extent[axis] != length
                        : length > 1 && domains[1]->extent[axis] > 1 &&
                              one->extent[axis] != other->extent[axis])
            return false;
    }
    return true;
}

// Tells whether every cut of `coarse` over the merged domain is also a cut of the cluster's band.
static bool band_nests_in(const Cluster *cluster, const Cluster *coarse)
{
    for (int32_t axis = 0; axis < cluster->band.rank; axis++) {
        const int64_t length = coarse->band.extent[axis];
        if (cluster->domain.extent[axis] > 1 && length < coarse->domain.extent[axis] &&
            length % cluster->band.extent[axis] != 0)
            return false;
    }
    return true;
}

// Like products at one level form one cluster, so that the merge options can reach across them.
static bool join_like_products(Fuser *fuser, NodeId id, uint32_t level)
{
    const FusedGraph *fused = fuser->fused;
    const int64_t *option = node_at(fused->flow, id)->tuning->option;
    const int64_t key[] = {level,
                           (int64_t)op_at(fused, id)->structure,
                           option[OPTION_SG_SET_SCOPE],
                           fused->citations[id].label,
                           fused->products->of_node.items[id].plan,
                           option[OPTION_CUBE_L1_REUSE],
                           option[OPTION_CUBE_NBUFFER],
                           option[OPTION_MG_COPYIN_UPPER_BOUND]};
    NodeId *entry = map_entry(&fuser->last_products, key, sizeof key);
    const NodeId last = *entry;
    *entry = id;
    if (last == NO_INDEX)
        return false;
    FusedOp *ops = fuser->fusion->ops;
    ops[last].next_member = id;
    ops[id].cluster = ops[last].cluster;
    fuser->fusion->clusters.items[ops[id].cluster].member_count++;
    return true;
}

// Joins a vector op to the latest clusters that it uses, if they all suit it. `merged` starts as
// the cluster that the op would have alone.
static bool join_producers(Fuser *fuser, NodeId id, Cluster merged)
{
    const FusedGraph *fused = fuser->fused;
    uint32_t joined[MAX_SOURCES], count = 0;
    EACH_EDGE (edge, fused->edges, id) {
        const uint32_t index = op_at(fused, edge->producer)->cluster;
        const Cluster *theirs = cluster_at(fused, index);
        if (edge->producer < fuser->first || theirs->level + 1 != merged.level)
            continue;
        if (!edge->direct || theirs->scope != merged.scope ||
            fused->citations[edge->producer].label != fused->citations[id].label ||
            !tiled_alike(fused, edge->producer, id))
            return false;
        bool seen = false;
        for (uint32_t i = 0; i < count; i++)
            seen = seen || joined[i] == index;
        if (seen)
            continue;
        if (!span_both(&merged, theirs) || !band_nests_in(theirs, &merged))
            return false;
        joined[count++] = index;
    }
    if (count == 0)
        return false;

    Fusion *fusion = fuser->fusion;
    for (uint32_t i = 1; i < count; i++)
        move_members(fusion, joined[i], joined[0]);
    merged.level--;
    merged.root = joined[0];
    merged.first_member = cluster_at(fused, joined[0])->first_member;
    fusion->clusters.items[joined[0]] = merged;
    NodeId last = merged.first_member;
    while (fusion->ops[last].next_member < id)
        last = fusion->ops[last].next_member;
    fusion->ops[id].next_member = fusion->ops[last].next_member;
    fusion->ops[last].next_member = id;
    fusion->ops[id].cluster = joined[0];
    return true;
}

static bool reads_what_is_rewritten(const Dataflow *flow, const Node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++) {
        const Node *input = node->inputs[i] == NO_INDEX
                                ? NULL
                                : node_at(flow, before_reshapes(flow, node->inputs[i]));
        if (input && input->kind == NODE_READ && input->is_rewritten)
            return true;
    }
    return false;
}

void join_cluster(Fuser *fuser, NodeId id, uint32_t scope)
{
    const FusedGraph *fused = fuser->fused;
    Fusion *fusion = fuser->fusion;
    const Node *node = node_at(fused->flow, id);
    Cluster alone = {
        .core_kind = node_kinds[node->kind].core_kind,
        .root = (uint32_t)fusion->clusters.count,
        .first_member = id,
        .member_count = 1,
        .domain = node_span(fused->flow, node),
        .reduced_axes = node->kind == NODE_REDUCE || node_is_row_op(node) ? 1U << node->axis : 0,
        .whole_axes = node_is_row_op(node) ? 1U << node->axis : 0,
        .scope = scope,
        .choice = NO_INDEX,
        .computes_once = reads_what_is_rewritten(fused->flow, node),
    };
    EACH_EDGE (edge, fused->edges, id)
        if (edge->producer >= fuser->first &&
            cluster_of(fused, edge->producer)->level >= alone.level)
            alone.level = cluster_of(fused, edge->producer)->level + 1;
    if (alone.core_kind == CORE_VECTOR) {
        fusion->ops[id].tile = stated_vec_tile(fused, id);
        alone.band = band_of(&alone, &fusion->ops[id].tile);
    }
    if (alone.core_kind == CORE_CUBE ? join_like_products(fuser, id, alone.level)
                                     : join_producers(fuser, id, alone))
        return;
    fusion->ops[id].cluster = alone.root;
    VEC_PUSH(&fusion->clusters, alone);
}

static bool may_fuse_along(const FusedGraph *fused, const Use *use, const Cluster *merged)
{
    const Cluster *a = cluster_of(fused, use->producer), *b = cluster_of(fused, use->consumer);
    if (!use->direct || !band_nests_in(a, merged) || !band_nests_in(b, merged))
        return false;
    if (tiled_alike(fused, use->producer, use->consumer))
        return true;
    // Bands that cross each other would leave fewer tasks than either side has.
    return band_count(merged) >= min_i64(band_count(a), band_count(b)) &&
           both_tiles_fit(fused, use) && options_allow_fusing(fused, use);
}

// Returns the cluster that the uses reach across the fewest levels, or NO_INDEX if there is a tie.
static uint32_t nearest_neighbour(const FusedGraph *fused, const Uses *uses, Direction direction)
{
    uint32_t nearest = NO_INDEX;
    int64_t nearest_distance = INT64_MAX;
    VEC_EACH (use, uses) {
        const uint32_t other = op_at(fused, use_end(use, direction))->cluster;
        const int64_t distance = (int64_t)cluster_of(fused, use->consumer)->level -
                                 cluster_of(fused, use->producer)->level;
        if (distance < nearest_distance) {
            nearest = other;
            nearest_distance = distance;
        } else if (distance == nearest_distance && other != nearest) {
            nearest = NO_INDEX;
        }
    }
    return nearest;
}

void merge_with_neighbour(Fuser *fuser, uint32_t cluster, Direction direction)
{
    const FusedGraph *fused = fuser->fused;
    if (cluster_at(fused, cluster)->scope != NO_INDEX)
        return;
    Uses leaving = uses_leaving(fuser, cluster, direction);
    const uint32_t nearest = nearest_neighbour(fused, &leaving, direction);
    Cluster merged = nearest == NO_INDEX ? (Cluster){0} : *cluster_at(fused, nearest);
    bool fuses = nearest != NO_INDEX && admits_outsiders(fused, &merged) &&
                 span_both(&merged, cluster_at(fused, cluster));
    VEC_EACH (use, &leaving)
        if (fuses && op_at(fused, use_end(use, direction))->cluster == nearest)
            fuses = may_fuse_along(fused, use, &merged);
    VEC_FREE(&leaving);
    if (!fuses)
        return;
    fuser->fusion->clusters.items[nearest] = merged;
    move_members(fuser->fusion, cluster, nearest);
}
