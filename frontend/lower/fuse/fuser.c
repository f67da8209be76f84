#include "frontend/lower/fuse/fuser.h"

#include "base/heap.h"
#include "frontend/lower/fuse/vector_tiles.h"

Fuser fuser_of_segment(const FusedGraph *fused, Fusion *fusion, NodeId first, NodeId end)
{
    Uses *uses_of = MEM_NEW(Uses, end - first);
    for (NodeId id = first; id < end; id++) {
        EACH_EDGE (edge, fused->edges, id) {
            if (edge->producer < first)
                continue;
            const Use use = {edge->producer, id, edge->direct, edge->through_gm};
            VEC_PUSH(&uses_of[edge->producer - first], use);
            VEC_PUSH(&uses_of[id - first], use);
        }
    }
    return (Fuser){
        .fused = fused, .fusion = fusion, .first = first, .end = end, .uses_of = uses_of};
}

void fuser_free(Fuser *fuser)
{
    for (NodeId id = fuser->first; id < fuser->end; id++)
        VEC_FREE(&fuser->uses_of[id - fuser->first]);
    free(fuser->uses_of);
    map_free(&fuser->last_products);
}

Uses uses_leaving(const Fuser *fuser, uint32_t cluster, Direction direction)
{
    const FusedGraph *fused = fuser->fused;
    Uses leaving = {0};
    EACH_MEMBER (id, fused, cluster_at(fused, cluster))
        VEC_EACH (use, &fuser->uses_of[id - fuser->first])
            if (op_at(fused, use_end(use, direction))->cluster != cluster)
                VEC_PUSH(&leaving, *use);
    return leaving;
}

bool both_tiles_fit(const FusedGraph *fused, const Use *use)
{
    const DType dtype = node_at(fused->flow, use->producer)->dtype;
    return ub_bytes(&op_at(fused, use->producer)->tile, dtype) +
               ub_bytes(&op_at(fused, use->consumer)->tile, dtype) <=
           fused->target->chip->buffer_bytes[SPACE_UB];
}

Shape tile_in_half_ub(const FusedGraph *fused, Shape tile, DType dtype)
{
    const int64_t half_bytes = fused->target->chip->buffer_bytes[SPACE_UB] / 2;
    while (ub_bytes(&tile, dtype) > half_bytes && vec_tile_halve(&tile, 0))
        continue;
    return tile;
}

bool options_allow_fusing(const FusedGraph *fused, const Use *use)
{
    const Cluster *a = cluster_of(fused, use->producer), *b = cluster_of(fused, use->consumer);
    const int64_t *option = node_at(fused->flow, use->consumer)->tuning->option;
    return band_count(a) == band_count(b) ||
           min_i64(band_count(a), band_count(b)) >= option[OPTION_SG_PARALLEL_NUM] ||
           min_i64(band_cycles(fused, a), band_cycles(fused, b)) <=
               option[OPTION_SG_PG_LOWER_BOUND];
}

IndexVec clusters_by_level(const Fusion *fusion, size_t first)
{
    Heap by_level = {0};
    for (size_t index = first; index < fusion->clusters.count; index++)
        if (fusion->clusters.items[index].member_count)
            heap_push(&by_level, fusion->clusters.items[index].level, (uint32_t)index);
    IndexVec order = {0};
    while (by_level.count)
        VEC_PUSH(&order, heap_pop(&by_level).index);
    VEC_FREE(&by_level);
    return order;
}
