#include "frontend/lower/fuse/scopes.h"

#include "base/heap.h"
#include "frontend/lower/fuse/vector_tiles.h"
#include "frontend/lower/layout/disjoint_sets.h"

// Nodes are numbered from the segment's first here.
typedef struct {
    const Fuser *fuser;
    uint32_t count;
    uint32_t *sets;
    // Only ops of one stage may share a set. Every use that does not bind leads to a later stage,
    // unless all are 0.
    uint32_t *stages;
} Grouping;

static bool needs_cluster(const FusedGraph *fused, NodeId id)
{
    return node_does_work(node_at(fused->flow, id)) && !fused->edges->of_node[id].is_forwarded;
}

static const int64_t *options_of(const FusedGraph *fused, NodeId id)
{
    return node_at(fused->flow, id)->tuning->option;
}

// Returns the op's stated tile or, under `auto`, the most that its tile could be.
static Shape largest_tile(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    if (node->tuning->vec_tile.rank)
        return stated_vec_tile(fused, id);
    const Shape span = node_span(fused->flow, node);
    return node->kind == NODE_COPY ? tile_in_half_ub(fused, span, node->dtype) : span;
}

// An `auto` tile is chosen to fill UB, so a large op that has one is left to the usual fusion.
// A copy can take any tile, and gets one that leaves room.
static int64_t scope_id(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    if (!needs_cluster(fused, id) || options_of(fused, id)[OPTION_SG_SET_SCOPE] == NO_SCOPE ||
        node_kinds[node->kind].core_kind != CORE_VECTOR)
        return NO_SCOPE;
    const bool has_room = node->tuning->vec_tile.rank || node->kind == NODE_COPY ||
                          node_bytes(node) <= fused->target->chip->buffer_bytes[SPACE_UB] / 2;
    return has_room ? options_of(fused, id)[OPTION_SG_SET_SCOPE] : NO_SCOPE;
}

// A task that changes tiles along a use holds one of each in UB.
static bool tiles_fit(const FusedGraph *fused, const Use *use)
{
    const Shape produced = largest_tile(fused, use->producer);
    const Shape consumed = largest_tile(fused, use->consumer);
    const bool is_stated = node_at(fused->flow, use->producer)->tuning->vec_tile.rank &&
                           node_at(fused->flow, use->consumer)->tuning->vec_tile.rank;
    if (is_stated && use->direct && shape_equal(&produced, &consumed))
        return true;
    const DType dtype = node_at(fused->flow, use->producer)->dtype;
    return add_saturating(ub_bytes(&produced, dtype), ub_bytes(&consumed, dtype)) <=
           fused->target->chip->buffer_bytes[SPACE_UB];
}

// Tells whether the use may lie within a scope.
static bool binds(const FusedGraph *fused, const Use *use)
{
    const int64_t id = scope_id(fused, use->consumer);
    return id != NO_SCOPE && id == scope_id(fused, use->producer) && !use->through_gm &&
           tiles_fit(fused, use);
}

static void join_sets(Grouping *grouping)
{
    const Fuser *fuser = grouping->fuser;
    Map first_parallel = {0};
    sets_reset(grouping->sets, grouping->count);
    for (uint32_t i = 0; i < grouping->count; i++) {
        const NodeId id = fuser->first + i;
        const int64_t key[] = {scope_id(fuser->fused, id), grouping->stages[i]};
        if (key[0] == NO_SCOPE)
            continue;
        VEC_EACH (use, &fuser->uses_of[i])
            if (use->consumer == id && binds(fuser->fused, use) &&
                grouping->stages[use->producer - fuser->first] == grouping->stages[i])
                sets_join(grouping->sets, use->producer - fuser->first, i);
        if (options_of(fuser->fused, id)[OPTION_SG_MERGE_PARALLEL]) {
            uint32_t *first = map_entry(&first_parallel, key, sizeof key);
            *first = *first == NO_INDEX ? i : *first;
            sets_join(grouping->sets, *first, i);
        }
    }
    map_free(&first_parallel);
}

// Each op gets its earliest stage. One that feeds its scope then gets its latest, to stay with it.
static void find_stages(Grouping *grouping)
{
    const Fuser *fuser = grouping->fuser;
    uint32_t *stages = grouping->stages;
    for (uint32_t i = 0; i < grouping->count; i++)
        VEC_EACH (use, &fuser->uses_of[i])
            if (use->consumer == fuser->first + i)
                stages[i] = (uint32_t)max_i64(stages[i], stages[use->producer - fuser->first] +
                                                             !binds(fuser->fused, use));
    for (uint32_t i = grouping->count; i-- > 0;) {
        int64_t latest = INT64_MAX;
        bool feeds_scope = false;
        VEC_EACH (use, &fuser->uses_of[i]) {
            if (use->producer != fuser->first + i)
                continue;
            const bool is_bound = binds(fuser->fused, use);
            feeds_scope |= is_bound;
            latest = min_i64(latest, stages[use->consumer - fuser->first] - !is_bound);
        }
        if (feeds_scope)
            stages[i] = (uint32_t)latest;
    }
}

// Tells whether the use passes through GM, so that its consumer's set must come after its
// producer's.
static bool orders_sets(const Grouping *grouping, const Use *use)
{
    const NodeId first = grouping->fuser->first;
    return sets_find(grouping->sets, use->producer - first) !=
               sets_find(grouping->sets, use->consumer - first) ||
           !binds(grouping->fuser->fused, use);
}

// Lists the nodes set by set, producers first. It leaves out those that wait for each other.
static void sort_sets(const Grouping *grouping, IndexVec *order)
{
    const Fuser *fuser = grouping->fuser;
    uint32_t *waits = MEM_NEW(uint32_t, grouping->count),
             *next = MEM_NEW(uint32_t, grouping->count);
    for (uint32_t i = 0; i < grouping->count; i++)
        next[i] = NO_INDEX;
    for (uint32_t i = grouping->count; i-- > 0;) {
        const uint32_t set = sets_find(grouping->sets, i);
        if (set != i) {
            next[i] = next[set];
            next[set] = i;
        }
        VEC_EACH (use, &fuser->uses_of[i])
            waits[set] += use->consumer == fuser->first + i && orders_sets(grouping, use);
    }
    Heap ready = {0};
    for (uint32_t i = 0; i < grouping->count; i++)
        if (sets_find(grouping->sets, i) == i && waits[i] == 0)
            heap_push(&ready, i, i);
    for (order->count = 0; ready.count;) {
        for (uint32_t i = heap_pop(&ready).index; i != NO_INDEX; i = next[i]) {
            VEC_PUSH(order, i);
            VEC_EACH (use, &fuser->uses_of[i]) {
                const uint32_t set = sets_find(grouping->sets, use->consumer - fuser->first);
                if (use->producer == fuser->first + i && orders_sets(grouping, use) &&
                    --waits[set] == 0)
                    heap_push(&ready, set, set);
            }
        }
    }
    VEC_FREE(&ready);
    free(next);
    free(waits);
}

static void list_scoped_ops(Fuser *fuser, ScopedOps *ops)
{
    const uint32_t count = fuser->end - fuser->first;
    Grouping grouping = {fuser, count, MEM_NEW(uint32_t, count), MEM_NEW(uint32_t, count)};
    IndexVec order = {0};
    join_sets(&grouping);
    sort_sets(&grouping, &order);
    if (order.count < count) {
        find_stages(&grouping);
        join_sets(&grouping);
        sort_sets(&grouping, &order);
    }
    VEC_EACH (index, &order) {
        const NodeId id = fuser->first + *index;
        const bool is_scoped = scope_id(fuser->fused, id) != NO_SCOPE;
        if (is_scoped && sets_find(grouping.sets, *index) == *index) {
            const int64_t *option = options_of(fuser->fused, id);
            VEC_PUSH(&fuser->fusion->scopes,
                     (Scope){.id = option[OPTION_SG_SET_SCOPE],
                             .merges_parallel = option[OPTION_SG_MERGE_PARALLEL] != 0,
                             .merges_outside = option[OPTION_SG_MERGE_OUTSIDE] != 0});
        }
        if (needs_cluster(fuser->fused, id))
            VEC_PUSH(ops, (ScopedOp){id, is_scoped ? (uint32_t)fuser->fusion->scopes.count - 1
                                                   : NO_INDEX});
    }
    VEC_FREE(&order);
    free(grouping.stages);
    free(grouping.sets);
}

ScopedOps order_by_scope(Fuser *fuser)
{
    ScopedOps ops = {0};
    bool has_scopes = false;
    for (NodeId id = fuser->first; id < fuser->end; id++) {
        has_scopes |= scope_id(fuser->fused, id) != NO_SCOPE;
        if (needs_cluster(fuser->fused, id))
            VEC_PUSH(&ops, (ScopedOp){id, NO_INDEX});
    }
    if (has_scopes) {
        ops.count = 0;
        list_scoped_ops(fuser, &ops);
    }
    return ops;
}

// A task's emitter recurses through the ops that are computed on demand, so a long scope is taken
// cluster by cluster.
static void make_eager(Fuser *fuser, const Scope *scope)
{
    const FusedGraph *fused = fuser->fused;
    VEC_EACH (index, &scope->clusters)
        EACH_MEMBER (id, fused, cluster_at(fused, *index))
            EACH_EDGE (edge, fused->edges, id)
                if (op_at(fused, edge->producer)->cluster != *index &&
                    root_of(fused, edge->producer) == root_of(fused, id))
                    fuser->fusion->ops[edge->producer].is_eager = true;
}

void close_scope(Fuser *fuser, uint32_t index, size_t first_cluster)
{
    Fusion *fusion = fuser->fusion;
    Scope *scope = &fusion->scopes.items[index];
    scope->clusters = clusters_by_level(fusion, first_cluster);
    const uint32_t level = fusion->clusters.items[VEC_LAST(&scope->clusters)].level;
    int64_t op_count = 0;
    VEC_EACH (member, &scope->clusters) {
        Cluster *cluster = &fusion->clusters.items[*member];
        cluster->level = level;
        cluster->root = scope->clusters.items[0];
        op_count += cluster->member_count;
    }
    if (op_count > MAX_FUSED_OPS)
        make_eager(fuser, scope);
}
