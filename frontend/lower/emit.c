#include "frontend/lower/emit.h"

#include "frontend/lower/cube/emit.h"
#include "frontend/lower/vector/emit.h"

bool emit_tasks(const FusedGraph *fused, const Subgraphs *subgraphs, Program *program,
                TaskTable *table, Diag *diag)
{
    const IndexVec *roots = &fused->fusion->roots;
    Emitter emitter = emitter_start(fused, program, diag);
    bool ok = true;
    for (size_t i = 0; ok && i < roots->count; i++) {
        const Cluster *cluster = cluster_at(fused, roots->items[i]);
        const RootSubgraphs *own = &subgraphs->of_cluster.items[roots->items[i]];
        emitter.root = roots->items[i];
        if (cluster->core_kind == CORE_CUBE)
            ok = emit_cube_tasks(&emitter, cluster, own);
        else if (!own->is_follower)
            ok = emit_vector_tasks(&emitter, subgraphs, roots->items[i]);
        if (ok)
            diag_progress(diag, "compiling", i + 1, roots->count);
    }
    *table = emitter_finish(&emitter);
    return ok;
}
