#include "frontend/lower/merge/relatives.h"

#include "base/heap.h"
#include "frontend/lower/cube/regions.h"

// A neighbour is one number that puts subgraphs in order: the first op's, and then a count within
// it.
#define NO_NEIGHBOUR INT64_MAX

typedef struct {
    const FusedGraph *fused;
    const Subgraphs *subgraphs;
    Relatives all;
    Map first_of_root; // It gives the place in `all` of each root's first subgraph.
    int64_t *producer_of, *consumer_of; // Each of `all` has its first neighbour on either side.
    Demands demands;
    Map seen;
} Grouper;

static int64_t neighbour(NodeId id, int64_t index)
{
    return (int64_t)id << 32 | index;
}

static int64_t vector_neighbour(const FusedGraph *fused, Subgraph subgraph)
{
    return neighbour(cluster_at(fused, subgraph.root)->first_member, subgraph.index);
}

// A product's tiles are counted a column at a time.
static int64_t cube_neighbour(const FusedGraph *fused, NodeId id, int64_t batch, int64_t row,
                              int64_t col)
{
    const PlannedMatmul *planned = plan_of(fused->products, id);
    const int64_t *extent = planned->problem.extent, *tile = planned->plan.tile.l1;
    const int64_t column = batch * ceil_div(extent[DIM_N], tile[DIM_N]) + col / tile[DIM_N];
    return neighbour(id, column * ceil_div(extent[DIM_M], tile[DIM_M]) + row / tile[DIM_M]);
}

static int64_t first_holder(const Grouper *grouper, const Demand *demand)
{
    const FusedGraph *fused = grouper->fused;
    const Cluster *source = cluster_of(fused, demand->producer);
    const int64_t *origin = demand->region.origin;
    const int32_t rank = demand->region.extent.rank;
    if (source->core_kind == CORE_CUBE)
        return cube_neighbour(fused, demand->producer, rank > 2 ? origin[0] : 0, origin[rank - 2],
                              origin[rank - 1]);
    const Region box = bands_holding(source, &demand->region);
    Band band = {.cluster = op_at(fused, demand->producer)->cluster};
    next_band(source, &box, &(Region){0}, &band.index);
    return vector_neighbour(fused, subgraph_holding(fused, grouper->subgraphs, band));
}

static void find_demands(Grouper *grouper, Subgraph subgraph)
{
    grouper->demands.count = 0;
    Band band;
    for (uint32_t step = 0; next_band_of(grouper->subgraphs, subgraph, &step, &band);)
        add_band_demands(grouper->fused, band, &grouper->demands);
}

static int64_t first_producer(Grouper *grouper, Subgraph subgraph)
{
    const FusedGraph *fused = grouper->fused;
    const RootSubgraphs *root = &grouper->subgraphs->of_cluster.items[subgraph.root];
    int64_t first = NO_NEIGHBOUR;
    if (root->producers.count == 0)
        return first;
    find_demands(grouper, subgraph);
    VEC_EACH (demand, &grouper->demands)
        if (root_of(fused, demand->producer) != subgraph.root &&
            node_at(fused->flow, demand->producer)->instance ==
                node_at(fused->flow, root->lead)->instance)
            first = min_i64(first, first_holder(grouper, demand));
    return first;
}

// Notes a consumer at each subgraph that its demands reach, unless that has an earlier one.
static void note_consumer(Grouper *grouper, uint32_t own_root, int64_t consumer)
{
    const FusedGraph *fused = grouper->fused;
    VEC_EACH (demand, &grouper->demands) {
        const Cluster *source = cluster_of(fused, demand->producer);
        const uint32_t first = map_get(&grouper->first_of_root, &source->root, sizeof source->root);
        if (first == NO_INDEX || source->root == own_root)
            continue;
        Band band = {.cluster = op_at(fused, demand->producer)->cluster};
        const Region box = bands_holding(source, &demand->region);
        if (shape_elements(&box.extent) > 1 && !note_region(&grouper->seen, band.cluster, &box))
            continue;
        for (Region cell = {0}; next_band(source, &box, &cell, &band.index);) {
            int64_t *own =
                &grouper
                     ->consumer_of[first + subgraph_holding(fused, grouper->subgraphs, band).index];
            *own = min_i64(*own, consumer);
        }
    }
}

static void note_product(Grouper *grouper, NodeId id)
{
    const FusedGraph *fused = grouper->fused;
    const PlannedMatmul *planned = plan_of(fused->products, id);
    const int64_t *extent = planned->problem.extent, *size = planned->plan.tile.l1;
    const Region all = {.extent = {3, {planned->problem.batch, extent[DIM_N], extent[DIM_M]}}};
    const Shape one = {3, {1, size[DIM_N], size[DIM_M]}};
    for (Region at = {0}; region_next_tile(&all, &one, &at);) {
        const ResultTile tile = {.product = id,
                                 .batch = at.origin[0],
                                 .row = at.origin[2],
                                 .col = at.origin[1],
                                 .rows = at.extent.extent[2],
                                 .cols = at.extent.extent[1]};
        grouper->demands.count = 0;
        for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
            const Region panel = input_region(fused->flow, &tile, side, 0, extent[DIM_K]);
            add_demands(fused, node_at(fused->flow, id)->inputs[side], &panel, &grouper->demands);
        }
        note_consumer(grouper, NO_INDEX, cube_neighbour(fused, id, tile.batch, tile.row, tile.col));
    }
}

// Consumers are taken in the order of their numbers, so the first to reach a region is the least.
static void find_consumers(Grouper *grouper, uint32_t first_root)
{
    const FusedGraph *fused = grouper->fused;
    const RootSubgraphs *roots = grouper->subgraphs->of_cluster.items;
    Heap consumers = {0};
    for (uint32_t root = first_root; root != NO_INDEX; root = roots[root].next_like) {
        VEC_EACH (id, &roots[root].consumers) {
            const Cluster *own = cluster_at(fused, root_of(fused, *id));
            const NodeId first = own->core_kind == CORE_CUBE ? *id : own->first_member;
            heap_push(&consumers, first, first);
        }
    }
    for (NodeId previous = NO_INDEX, id; consumers.count; previous = id) {
        id = heap_pop(&consumers).index;
        if (id == previous)
            continue;
        if (node_at(fused->flow, id)->kind == NODE_MATMUL) {
            note_product(grouper, id);
            continue;
        }
        for (Subgraph user = {root_of(fused, id), 0}; user.index < roots[user.root].count;
             user.index++) {
            find_demands(grouper, user);
            note_consumer(grouper, user.root, vector_neighbour(fused, user));
        }
    }
    VEC_FREE(&consumers);
}

// Replaces each neighbour by the place of the first subgraph that has it, and counts the groups.
static size_t number_groups(int64_t *neighbours, size_t count)
{
    Map first_with = {0};
    size_t groups = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = i;
        if (neighbours[i] != NO_NEIGHBOUR) {
            uint32_t *entry = map_entry(&first_with, &neighbours[i], sizeof neighbours[i]);
            first = *entry = *entry == NO_INDEX ? i : *entry;
        }
        neighbours[i] = first;
        groups += first == i;
    }
    map_free(&first_with);
    return groups;
}

static int compare_relatives(const void *a, const void *b)
{
    const Relative *x = a, *y = b;
    if (x->group != y->group)
        return compare_i64(x->group, y->group);
    return x->subgraph.root != y->subgraph.root ? compare_i64(x->subgraph.root, y->subgraph.root)
                                                : compare_i64(x->subgraph.index, y->subgraph.index);
}

Relatives group_relatives(const FusedGraph *fused, const Subgraphs *subgraphs, uint32_t root)
{
    Grouper grouper = {.fused = fused, .subgraphs = subgraphs};
    for (uint32_t own = root; own != NO_INDEX; own = subgraphs->of_cluster.items[own].next_like) {
        *map_entry(&grouper.first_of_root, &own, sizeof own) = (uint32_t)grouper.all.count;
        for (uint32_t index = 0; index < subgraphs->of_cluster.items[own].count; index++)
            VEC_PUSH(&grouper.all, (Relative){{own, index}, 0});
    }
    const size_t count = grouper.all.count;
    grouper.producer_of = MEM_NEW(int64_t, count);
    grouper.consumer_of = MEM_NEW(int64_t, count);
    for (size_t i = 0; i < count; i++) {
        grouper.producer_of[i] = first_producer(&grouper, grouper.all.items[i].subgraph);
        grouper.consumer_of[i] = NO_NEIGHBOUR;
    }
    find_consumers(&grouper, root);
    const size_t by_producer = number_groups(grouper.producer_of, count);
    const size_t by_consumer = number_groups(grouper.consumer_of, count);
    for (size_t i = 0; i < count; i++)
        grouper.all.items[i].group =
            (by_producer <= by_consumer ? grouper.producer_of : grouper.consumer_of)[i];
    VEC_SORT(&grouper.all, compare_relatives);

    free(grouper.producer_of);
    free(grouper.consumer_of);
    VEC_FREE(&grouper.demands);
    map_free(&grouper.seen);
    map_free(&grouper.first_of_root);
    return grouper.all;
}
