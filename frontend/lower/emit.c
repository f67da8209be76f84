#include "frontend/lower/emit.h"

#include "frontend/lower/cube/emit.h"
#include "frontend/lower/vector/emit.h"

bool emit_tasks(const FusedGraph *fused, Program *program, TaskTable *table, Diag *diag)
{
    const IndexVec *roots = &fused->fusion->roots;
    Emitter emitter = emitter_start(fused, program, diag);
    bool ok = true;
    for (size_t i = 0; ok && i < roots->count; i++) {
        const Cluster *cluster = cluster_at(fused, roots->items[i]);
        ok = cluster->core_kind == CORE_CUBE ? emit_cube_tasks(&emitter, cluster)
                                             : emit_vector_tasks(&emitter, cluster);
        if (ok)
            diag_progress(diag, "compiling", i + 1, roots->count);
    }
    *table = emitter_finish(&emitter);
    return ok;
}
