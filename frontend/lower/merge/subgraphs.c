#include "frontend/lower/merge/subgraphs.h"

#include "frontend/lower/layout/disjoint_sets.h"

// Numbers a band among all those of its scope.
static uint32_t place_in_scope(const Subgraphs *subgraphs, Band band)
{
    return subgraphs->of_cluster.items[band.cluster].first_place + (uint32_t)band.index;
}

// Joins each band to those that it takes values from. `seen` spares going twice through a region
// that many bands need.
static void join_connected(const FusedGraph *fused, const Subgraphs *subgraphs, Band band,
                           uint32_t *sets, Map *seen)
{
    const uint32_t place = place_in_scope(subgraphs, band);
    Demands demands = {0};
    add_band_demands(fused, band, &demands);
    VEC_EACH (demand, &demands) {
        const Cluster *source = cluster_of(fused, demand->producer);
        if (source->scope != cluster_at(fused, band.cluster)->scope)
            continue;
        Band held = {.cluster = op_at(fused, demand->producer)->cluster};
        const Region box = bands_holding(source, &demand->region);
        const bool is_known =
            shape_elements(&box.extent) > 1 && !note_region(seen, held.cluster, &box);
        for (Region cell = {0}; next_band(source, &box, &cell, &held.index);) {
            sets_join(sets, place, place_in_scope(subgraphs, held));
            if (is_known)
                break;
        }
    }
    VEC_FREE(&demands);
}

// Lists the bands subgraph by subgraph, keeping their order within each.
static void sort_bands(RootSubgraphs *root)
{
    VEC_OF_ZEROS(&root->starts, (size_t)root->count + 2);
    VEC_EACH (subgraph, &root->subgraph_of_band)
        root->starts.items[*subgraph + 2]++;
    for (size_t i = 1; i < root->starts.count; i++)
        root->starts.items[i] += root->starts.items[i - 1];
    Band *unsorted = MEM_NEW(Band, root->bands.count);
    memcpy(unsorted, root->bands.items, root->bands.count * sizeof *unsorted);
    for (size_t i = 0; i < root->bands.count; i++)
        root->bands.items[root->starts.items[root->subgraph_of_band.items[i] + 1]++] = unsorted[i];
    free(unsorted);
}

static void cut_scope(const FusedGraph *fused, const Scope *scope, Subgraphs *subgraphs)
{
    RootSubgraphs *root = &subgraphs->of_cluster.items[scope->clusters.items[0]];
    VEC_EACH (index, &scope->clusters) {
        subgraphs->of_cluster.items[*index].first_place = (uint32_t)root->bands.count;
        for (int64_t band = 0, count = band_count(cluster_at(fused, *index)); band < count; band++)
            VEC_PUSH(&root->bands, (Band){*index, band});
    }
    uint32_t *sets = MEM_NEW(uint32_t, root->bands.count); // All start in the first band's set.
    if (!scope->merges_parallel) {
        Map seen = {0};
        sets_reset(sets, root->bands.count);
        VEC_EACH (band, &root->bands)
            join_connected(fused, subgraphs, *band, sets, &seen);
        map_free(&seen);
    }
    for (uint32_t i = 0; i < root->bands.count; i++) {
        const uint32_t first = sets_find(sets, i);
        const uint32_t subgraph =
            first == i ? (uint32_t)root->count++ : root->subgraph_of_band.items[first];
        VEC_PUSH(&root->subgraph_of_band, subgraph);
    }
    free(sets);
    sort_bands(root);
}

static int64_t count_result_tiles(const FusedGraph *fused, const Cluster *cluster)
{
    const PlannedMatmul *planned = plan_of(fused->products, cluster->first_member);
    return cluster->member_count * matmul_tile_count(&planned->problem, &planned->plan.tile);
}

typedef struct {
    NodeId first;
    int64_t elements;
} Run;

// Finds the longest run of ops under one label, by elements covered, unless `longest` is longer.
static Run longest_run(const FusedGraph *fused, const Cluster *cluster, Run longest)
{
    Run run = {cluster->first_member, 0};
    EACH_MEMBER (id, fused, cluster) {
        if (fused->citations[id].label != fused->citations[run.first].label)
            run = (Run){id, 0};
        run.elements += shape_elements(node_domain(fused->flow, node_at(fused->flow, id)));
        if (run.elements > longest.elements)
            longest = run;
    }
    return longest;
}

static NodeId lead_of(const FusedGraph *fused, const Cluster *root)
{
    if (root->core_kind == CORE_CUBE)
        return root->first_member;
    Run longest = longest_run(fused, root, (Run){root->first_member, 0});
    const Scope *scope = scope_of(fused, root);
    for (size_t i = 1; scope && i < scope->clusters.count; i++)
        longest = longest_run(fused, cluster_at(fused, scope->clusters.items[i]), longest);
    return longest.first;
}

Subgraphs cut_subgraphs(const FusedGraph *fused)
{
    Subgraphs subgraphs = {0};
    VEC_OF_ZEROS(&subgraphs.of_cluster, fused->fusion->clusters.count);
    VEC_EACH (index, &fused->fusion->roots) {
        const Cluster *cluster = cluster_at(fused, *index);
        RootSubgraphs *root = &subgraphs.of_cluster.items[*index];
        if (cluster->scope != NO_INDEX)
            cut_scope(fused, scope_of(fused, cluster), &subgraphs);
        else
            root->count = cluster->core_kind == CORE_CUBE ? count_result_tiles(fused, cluster)
                                                          : band_count(cluster);
        root->lead = lead_of(fused, cluster);
        root->like_count = root->count;
        root->next_like = NO_INDEX;
        memcpy(root->merge_count, node_at(fused->flow, root->lead)->tuning->option,
               sizeof root->merge_count);
        if (cluster->core_kind == CORE_CUBE) {
            const MatmulPlan *plan = &plan_of(fused->products, root->lead)->plan;
            root->merge_count[OPTION_CUBE_L1_REUSE] = plan->l1_reuse;
            root->merge_count[OPTION_CUBE_NBUFFER] = plan->nbuffer;
        } else if (!root->merge_count[OPTION_VEC_NBUFFER]) {
            root->merge_count[OPTION_VEC_NBUFFER] = cluster->merge;
        }
    }
    return subgraphs;
}

void subgraphs_free(Subgraphs *subgraphs)
{
    VEC_EACH (root, &subgraphs->of_cluster) {
        VEC_FREE(&root->producers);
        VEC_FREE(&root->consumers);
        VEC_FREE(&root->bands);
        VEC_FREE(&root->starts);
        VEC_FREE(&root->subgraph_of_band);
    }
    VEC_FREE(&subgraphs->of_cluster);
}

bool next_band_of(const Subgraphs *subgraphs, Subgraph subgraph, uint32_t *step, Band *band)
{
    const RootSubgraphs *root = &subgraphs->of_cluster.items[subgraph.root];
    if (root->bands.count == 0) {
        *band = (Band){subgraph.root, subgraph.index};
        return (*step)++ == 0;
    }
    const uint32_t place = root->starts.items[subgraph.index] + (*step)++;
    if (place == root->starts.items[subgraph.index + 1])
        return false;
    *band = root->bands.items[place];
    return true;
}

Subgraph subgraph_holding(const FusedGraph *fused, const Subgraphs *subgraphs, Band band)
{
    const uint32_t root = cluster_at(fused, band.cluster)->root;
    const IndexVec *of_band = &subgraphs->of_cluster.items[root].subgraph_of_band;
    return (Subgraph){root, of_band->count ? of_band->items[place_in_scope(subgraphs, band)]
                                           : (uint32_t)band.index};
}
