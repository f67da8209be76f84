// Every edge between two groups runs from a lower level to a higher one, and every merge here keeps
// it so; that is what keeps the task graph acyclic.
//
// Fusion decides only speed. A task computes whatever tiles it needs of the ops in its group, so a
// poor choice would repeat work, and never change a value.
#include "frontend/lower/fuse.h"

#include "base/heap.h"
#include "frontend/lower/pieces.h"
#include "frontend/lower/vector_tile.h"

// Bounds the size of routines, and the depth to which a task's emitter recurses.
enum { MAX_FUSED_OPS = 192 };

// An edge inside the segment, with both its ends.
typedef struct {
    NodeId producer, consumer;
    bool direct;
} Link;

typedef struct {
    Lowering *lw;
    NodeId first;
    uint32_t first_group;
    VEC(Link) links;
    IndexVec *links_of; // by node - first: the links that start or end there
    Map cube_groups;
} Fuser;

uint32_t host_of(const Lowering *lw, NodeId id)
{
    const uint32_t group = value_at(lw, id)->group;
    return group == NO_INDEX ? NO_INDEX : group_at(lw, group)->host;
}

static Group *group_of(const Lowering *lw, NodeId id)
{
    return group_at(lw, value_at(lw, id)->group);
}

static uint32_t add_group(Lowering *lw, NodeId id, uint32_t level)
{
    LoweredValue *value = value_at(lw, id);
    const Node *node = &value->node;
    Group group = {
        .core_kind = node->kind == NODE_MATMUL ? CORE_CUBE : CORE_VECTOR,
        .level = level,
        .host = (uint32_t)lw->groups.count,
        .first_member = id,
        .member_count = 1,
        .domain = *node_domain(lw, node),
        .reduced_axes = node->kind == NODE_REDUCE ? 1U << node->axis : 0,
    };
    if (group.core_kind == CORE_VECTOR) {
        value->tile = stated_vec_tile(lw, node);
        group.band = band_of(&group, &value->tile);
    }
    VEC_PUSH(&lw->groups, group);
    value->group = group.host;
    return group.host;
}

// Widens `into` to span `other` too. False if their elements or their reductions do not line up.
static bool span_both(Group *into, const Group *other)
{
    if (into->core_kind != CORE_VECTOR || other->core_kind != CORE_VECTOR ||
        into->domain.rank != other->domain.rank || into->band.rank != other->band.rank ||
        into->member_count + other->member_count > MAX_FUSED_OPS ||
        (into->reduced_axes && other->reduced_axes && into->reduced_axes != other->reduced_axes))
        return false;
    for (int32_t axis = 0; axis < into->domain.rank; axis++) {
        const int64_t mine = into->domain.extent[axis], theirs = other->domain.extent[axis];
        if (mine != theirs && mine != 1 && theirs != 1)
            return false;
        into->domain.extent[axis] = max_i64(mine, theirs);
        into->band.extent[axis] = max_i64(into->band.extent[axis], other->band.extent[axis]);
    }
    into->member_count += other->member_count;
    into->reduced_axes |= other->reduced_axes;
    into->band = band_of(into, &into->band);
    return true;
}

// Moves the members of group `from` into group `to`, keeping them in program order.
static void move_members(Lowering *lw, uint32_t from, uint32_t to)
{
    NodeId *link = &group_at(lw, to)->first_member;
    for (NodeId id = group_at(lw, from)->first_member; id != NO_INDEX;) {
        LoweredValue *value = value_at(lw, id);
        const NodeId next = value->next_member;
        while (*link < id)
            link = &value_at(lw, *link)->next_member;
        value->group = to;
        value->next_member = *link;
        *link = id;
        id = next;
    }
    group_at(lw, from)->member_count = 0;
    group_at(lw, from)->first_member = NO_INDEX;
}

// Whether the two ops cut the axes that they share at the same places. `auto` matches only itself.
static bool tiled_alike(const Lowering *lw, NodeId a, NodeId b)
{
    const LoweredValue *one = value_at(lw, a), *other = value_at(lw, b);
    if (one->tile.rank != other->tile.rank)
        return false;
    const Shape *domains[] = {node_domain(lw, &one->node), node_domain(lw, &other->node)};
    for (int32_t axis = 0; axis < one->tile.rank; axis++)
        if (domains[0]->extent[axis] > 1 && domains[1]->extent[axis] > 1 &&
            one->tile.extent[axis] != other->tile.extent[axis])
            return false;
    return true;
}

// Whether every cut of `coarse` over the merged domain is also a cut of the group's band.
static bool band_nests_in(const Group *group, const Group *coarse)
{
    for (int32_t axis = 0; axis < group->band.rank; axis++) {
        const int64_t length = coarse->band.extent[axis];
        if (group->domain.extent[axis] > 1 && length < coarse->domain.extent[axis] &&
            length % group->band.extent[axis] != 0)
            return false;
    }
    return true;
}

// Like matmuls at one level form one group, so that the merge options can reach across them.
static void join_like_matmuls(Fuser *fuser, NodeId id, uint32_t group)
{
    Lowering *lw = fuser->lw;
    const LoweredValue *value = value_at(lw, id);
    const int64_t *option = value->node.tuning->option;
    const int64_t key[] = {group_at(lw, group)->level,
                           value->label,
                           value->plan,
                           option[OPTION_CUBE_L1_REUSE],
                           option[OPTION_CUBE_NBUFFER],
                           option[OPTION_MG_COPYIN_UPPER_BOUND]};
    uint32_t *latest = map_entry(&fuser->cube_groups, key, sizeof key);
    if (*latest != NO_INDEX) {
        value_at(lw, *latest)->next_member = id;
        value_at(lw, id)->group = value_at(lw, *latest)->group;
        group_of(lw, id)->member_count++;
        lw->groups.count--;
    }
    *latest = id;
}

// Joins a new op to the latest groups that it uses, if they all suit it.
static void join_producers(Fuser *fuser, NodeId id, uint32_t group)
{
    Lowering *lw = fuser->lw;
    const IndexVec *links = &fuser->links_of[id - fuser->first];
    Group merged = *group_at(lw, group);
    uint32_t joined[MAX_SOURCES], count = 0;
    VEC_EACH (index, links) {
        const Link *link = &fuser->links.items[*index];
        const LoweredValue *producer = value_at(lw, link->producer);
        const Group *theirs = group_at(lw, producer->group);
        if (theirs->level + 1 != merged.level)
            continue;
        if (!link->direct || producer->label != value_at(lw, id)->label ||
            !tiled_alike(lw, link->producer, id))
            return;
        bool seen = false;
        for (uint32_t i = 0; i < count; i++)
            seen = seen || joined[i] == producer->group;
        if (seen)
            continue;
        if (!span_both(&merged, theirs) || !band_nests_in(theirs, &merged))
            return;
        joined[count++] = producer->group;
    }
    if (count == 0)
        return;
    for (uint32_t i = 1; i < count; i++)
        move_members(lw, joined[i], joined[0]);
    move_members(lw, group, joined[0]);
    lw->groups.count--;
    merged.level--;
    merged.host = joined[0];
    merged.first_member = group_at(lw, joined[0])->first_member;
    *group_at(lw, joined[0]) = merged;
}

static void group_node(Fuser *fuser, NodeId id)
{
    Lowering *lw = fuser->lw;
    const LoweredValue *value = value_at(lw, id);
    uint32_t level = 0;
    for (uint32_t i = 0; i < value->edge_count; i++) {
        const Edge *edge = &lw->edges.items[value->first_edge + i];
        if (edge->producer < fuser->first)
            continue;
        VEC_PUSH(&fuser->links_of[edge->producer - fuser->first], (uint32_t)fuser->links.count);
        VEC_PUSH(&fuser->links_of[id - fuser->first], (uint32_t)fuser->links.count);
        VEC_PUSH(&fuser->links, (Link){edge->producer, id, edge->direct});
        if (group_of(lw, edge->producer)->level >= level)
            level = group_of(lw, edge->producer)->level + 1;
    }
    const uint32_t group = add_group(lw, id, level);
    if (value->node.kind == NODE_MATMUL)
        join_like_matmuls(fuser, id, group);
    else
        join_producers(fuser, id, group);
}

// The links that leave the group, or those that enter it. The caller frees them.
static IndexVec crossing_links(const Fuser *fuser, uint32_t group, bool leaving)
{
    const Lowering *lw = fuser->lw;
    IndexVec crossing = {0};
    EACH_MEMBER (id, lw, group_at(lw, group)) {
        VEC_EACH (index, &fuser->links_of[id - fuser->first]) {
            const Link *link = &fuser->links.items[*index];
            if (value_at(lw, leaving ? link->consumer : link->producer)->group != group)
                VEC_PUSH(&crossing, *index);
        }
    }
    return crossing;
}

// Changing tiles inside a task takes one of each side's in UB at once.
static bool both_tiles_fit(const Lowering *lw, const Link *link)
{
    const LoweredValue *producer = value_at(lw, link->producer);
    return ub_bytes(&producer->tile, producer->node.dtype) +
               ub_bytes(&value_at(lw, link->consumer)->tile, producer->node.dtype) <=
           lw->chip->buffer_bytes[SPACE_UB];
}

// The partition options' rule for adjacent groups of different tiling.
static bool options_allow_fusing(const Lowering *lw, const Group *a, const Group *b,
                                 const Link *link)
{
    const int64_t *option = node_at(lw, link->consumer)->tuning->option;
    const int64_t counts[] = {tile_count(&a->domain, &a->band), tile_count(&b->domain, &b->band)};
    return counts[0] == counts[1] ||
           min_i64(counts[0], counts[1]) >= option[OPTION_SG_PARALLEL_NUM] ||
           min_i64(band_cycles(lw, a), band_cycles(lw, b)) <= option[OPTION_SG_PG_LOWER_BOUND];
}

static bool may_fuse_along(const Lowering *lw, const Link *link, const Group *merged)
{
    const Group *a = group_of(lw, link->producer), *b = group_of(lw, link->consumer);
    if (!link->direct || !band_nests_in(a, merged) || !band_nests_in(b, merged))
        return false;
    if (tiled_alike(lw, link->producer, link->consumer))
        return true;
    // Bands that cross each other would leave fewer tasks than either side has.
    const int64_t fewest =
        min_i64(tile_count(&a->domain, &a->band), tile_count(&b->domain, &b->band));
    return tile_count(&merged->domain, &merged->band) >= fewest && both_tiles_fit(lw, link) &&
           options_allow_fusing(lw, a, b, link);
}

// Merges a group into its nearest consumer, or its nearest producer, if there is just one.
static void merge_with_neighbour(Fuser *fuser, uint32_t group, bool consumer)
{
    Lowering *lw = fuser->lw;
    IndexVec crossing = crossing_links(fuser, group, consumer);
    uint32_t nearest = NO_INDEX;
    int64_t nearest_distance = INT64_MAX;
    bool alone = false;
    VEC_EACH (index, &crossing) {
        const Link *link = &fuser->links.items[*index];
        const uint32_t other = value_at(lw, consumer ? link->consumer : link->producer)->group;
        const int64_t distance =
            (int64_t)group_of(lw, link->consumer)->level - group_of(lw, link->producer)->level;
        if (distance < nearest_distance) {
            nearest = other;
            nearest_distance = distance;
            alone = true;
        } else if (distance == nearest_distance && other != nearest) {
            alone = false;
        }
    }
    Group merged = alone ? *group_at(lw, nearest) : (Group){0};
    bool fuses = alone && span_both(&merged, group_at(lw, group));
    VEC_EACH (index, &crossing) {
        const Link *link = &fuser->links.items[*index];
        if (fuses && value_at(lw, consumer ? link->consumer : link->producer)->group == nearest)
            fuses = may_fuse_along(lw, link, &merged);
    }
    VEC_FREE(&crossing);
    if (!fuses)
        return;
    *group_at(lw, nearest) = merged;
    move_members(lw, group, nearest);
}

// The part of the link's producer that the first subgraph of its consumer reads; rank 0 for none.
static Region first_demand(const Lowering *lw, const Link *link)
{
    const Node *node = node_at(lw, link->consumer);
    const Group *group = group_of(lw, link->consumer);
    const Shape *produced = &node_at(lw, link->producer)->extent;
    PieceVec pieces = {0};
    for (uint32_t i = 0; i < node->input_count; i++) {
        const bool transposes = node->kind == NODE_TRANSPOSE;
        Region band = {.extent = transposes ? node->extent : node_at(lw, node->inputs[i])->extent};
        for (int32_t axis = 0; axis < band.extent.rank; axis++)
            band.extent.extent[axis] = min_i64(band.extent.extent[axis], group->band.extent[axis]);
        int64_t strides[MAX_RANK];
        row_major_strides(&band.extent, strides);
        const Nest nest = transposes ? nest_of_transposed(lw, node, &band, strides)
                                     : nest_of_node(lw, node->inputs[i], &band, strides);
        find_pieces(lw, node->inputs[i], &nest, &pieces);
    }
    Region demand = {0};
    VEC_EACH (piece, &pieces) {
        if (piece->source != link->producer)
            continue;
        const Region bounds = nest_bounds(&piece->nest, produced);
        if (demand.extent.rank == 0)
            demand = bounds;
        for (int32_t axis = 0; axis < produced->rank; axis++) {
            const int64_t end = max_i64(demand.origin[axis] + demand.extent.extent[axis],
                                        bounds.origin[axis] + bounds.extent.extent[axis]);
            demand.origin[axis] = min_i64(demand.origin[axis], bounds.origin[axis]);
            demand.extent.extent[axis] = end - demand.origin[axis];
        }
    }
    VEC_FREE(&pieces);
    return demand;
}

// Whether the consumer's tasks could compute the producer's tiles without much repetition: either
// each is computed once, or they are a cheap broadcast operand.
static bool suits_as_guest(const Lowering *lw, const Link *link)
{
    const Group *guest = group_of(lw, link->producer), *user = group_of(lw, link->consumer);
    const Region demand = first_demand(lw, link);
    if (demand.extent.rank == 0 || !both_tiles_fit(lw, link))
        return false;
    const Region bands = region_round_out(&demand, &guest->band, &guest->domain);
    const int64_t computed = mul_saturating(tile_count(&bands.extent, &guest->band),
                                            tile_count(&user->domain, &user->band));
    const bool repeats = computed > tile_count(&guest->domain, &guest->band);
    if (repeats &&
        (guest->reduced_axes || shape_elements(&bands.extent) > shape_elements(&user->band)))
        return false;
    return shape_equal(&node_at(lw, link->producer)->tuning->vec_tile,
                       &node_at(lw, link->consumer)->tuning->vec_tile) ||
           options_allow_fusing(lw, guest, user, link);
}

static bool is_only_used_here(const Lowering *lw, const Group *group)
{
    EACH_MEMBER (id, lw, group)
        if (value_is_stored(value_at(lw, id)))
            return false;
    return true;
}

// Lets the one group that uses this one, through views, compute it on demand.
static void lodge_with_consumer(Fuser *fuser, uint32_t index)
{
    Lowering *lw = fuser->lw;
    Group *group = group_at(lw, index);
    IndexVec leaving = crossing_links(fuser, index, true);
    const Link *links = fuser->links.items;
    const uint32_t host = leaving.count ? host_of(lw, links[leaving.items[0]].consumer) : NO_INDEX;
    bool lodges = host != NO_INDEX && group_at(lw, host)->core_kind == CORE_VECTOR &&
                  group_at(lw, host)->member_count + group->member_count <= MAX_FUSED_OPS &&
                  is_only_used_here(lw, group);
    VEC_EACH (link, &leaving)
        lodges = lodges && host_of(lw, links[*link].consumer) == host;

    const bool is_auto = group->band.rank == 0;
    if (lodges && is_auto) {
        const Region demand = first_demand(lw, &links[leaving.items[0]]);
        lodges = demand.extent.rank != 0 && !group->reduced_axes &&
                 group_tile_leaves_room(lw, group, &demand.extent);
        if (lodges)
            set_vec_tile(lw, group, &demand.extent);
    }
    VEC_EACH (link, &leaving)
        lodges = lodges && suits_as_guest(lw, &links[*link]);
    VEC_FREE(&leaving);

    if (lodges) {
        group->host = host;
        group_at(lw, host)->member_count += group->member_count;
    } else if (is_auto) {
        const Shape tile = auto_vec_tile(lw, group);
        set_vec_tile(lw, group, &tile);
    }
}

// The segment's groups, lowest level first. The caller frees them.
static IndexVec groups_by_level(const Fuser *fuser)
{
    const Lowering *lw = fuser->lw;
    Heap by_level = {0};
    for (uint32_t index = fuser->first_group; index < lw->groups.count; index++) {
        const Group *group = group_at(lw, index);
        if (group->member_count)
            heap_push(&by_level, group->level, index);
    }
    IndexVec order = {0};
    while (by_level.count)
        VEC_PUSH(&order, heap_pop(&by_level).index);
    VEC_FREE(&by_level);
    return order;
}

static bool is_vector_group(const Lowering *lw, uint32_t index)
{
    return group_at(lw, index)->core_kind == CORE_VECTOR && group_at(lw, index)->member_count;
}

void fuse_segment(Lowering *lw, NodeId first, NodeId end)
{
    Fuser fuser = {.lw = lw, .first = first, .first_group = (uint32_t)lw->groups.count};
    fuser.links_of = MEM_NEW(IndexVec, end - first);
    for (NodeId id = first; id < end; id++)
        if (node_does_work(node_at(lw, id)) && !value_at(lw, id)->is_forwarded)
            group_node(&fuser, id);

    // Late is better than early: an op that moves up to its producer makes that task wait for the
    // op's other inputs as well.
    IndexVec order = groups_by_level(&fuser);
    for (size_t i = order.count; i-- > 0;)
        if (is_vector_group(lw, order.items[i]))
            merge_with_neighbour(&fuser, order.items[i], true);
    VEC_EACH (index, &order)
        if (is_vector_group(lw, *index))
            merge_with_neighbour(&fuser, *index, false);
    for (size_t i = order.count; i-- > 0;)
        if (is_vector_group(lw, order.items[i]))
            lodge_with_consumer(&fuser, order.items[i]);

    VEC_EACH (index, &order)
        if (group_at(lw, *index)->member_count && group_at(lw, *index)->host == *index)
            VEC_PUSH(&lw->group_order, *index);
    VEC_FREE(&order);
    for (NodeId id = first; id < end; id++)
        VEC_FREE(&fuser.links_of[id - first]);
    free(fuser.links_of);
    VEC_FREE(&fuser.links);
    map_free(&fuser.cube_groups);
}
