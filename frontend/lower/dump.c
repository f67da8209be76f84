#include "frontend/lower/dump.h"

#include "frontend/graph/ops.h"
#include "frontend/plan/vector_tile.h"

#include <inttypes.h>

static void dump_op(const FusedGraph *fused, NodeId id, FILE *out)
{
    const Node *node = node_at(fused->flow, id);
    const FusedOp *op = op_at(fused, id);
    fprintf(out, "  %%%-5" PRIu32 " %-9s %-5s %-18s ", id, node_name(node),
            dtype_names[node->dtype], shape_text(&node->extent).text);
    if (node->kind == NODE_MATMUL) {
        const PlannedMatmul *planned = plan_of(fused->products, id);
        fprintf(out, "k %" PRId64 ", tile %s, swizzle %" PRId64, planned->problem.extent[DIM_K],
                cube_tile_text(&planned->plan.tile).text, planned->plan.swizzle);
    } else {
        fprintf(out, "%" PRId64 " x tile %s", tile_count(node_domain(fused->flow, node), &op->tile),
                vec_tile_text(&op->tile).text);
    }
    const char *separator = " from ";
    EACH_EDGE (edge, fused->edges, id) {
        fprintf(out, "%s%%%" PRIu32, separator, edge->producer);
        separator = ", ";
    }
    if (op->scratch != NO_INDEX)
        fputs(" -> workspace", out);
    if (node_is_write(node))
        fprintf(out, " -> %s", fused->flow->graph->tensors.items[node->tensor].name);
    EACH_FORWARDED_WRITE (write, fused->edges, id)
        fprintf(out, " -> %s",
                fused->flow->graph->tensors.items[node_at(fused->flow, write)->tensor].name);
    fprintf(out, "  # %s line %" PRIu32 "\n", node->tuning->label, node->site.line);
}

void dump_tiles(const FusedGraph *fused, FILE *out)
{
    IndexVec *ops = MEM_NEW(IndexVec, fused->fusion->clusters.count);
    for (NodeId id = 0; id < fused->flow->nodes.count; id++)
        if (root_of(fused, id) != NO_INDEX)
            VEC_PUSH(&ops[root_of(fused, id)], id);
    VEC_EACH (index, &fused->fusion->roots) {
        const Cluster *cluster = cluster_at(fused, *index);
        fprintf(out, "%s cluster in instance %" PRIu32, core_kind_names[cluster->core_kind],
                node_at(fused->flow, cluster->first_member)->instance);
        if (cluster->core_kind == CORE_VECTOR)
            fprintf(out, ": %" PRId64 " x band %s", tile_count(&cluster->domain, &cluster->band),
                    vec_tile_text(&cluster->band).text);
        fputc('\n', out);
        VEC_EACH (id, &ops[*index])
            dump_op(fused, *id, out);
        VEC_FREE(&ops[*index]);
    }
    free(ops);
}

void dump_tasks(const Program *program, FILE *out)
{
    for (size_t index = 0; index < program->tasks.count; index++) {
        const Task *task = &program->tasks.items[index];
        const Routine *routine = program_routine(program, task);
        fprintf(out, "task %-5zu %s (%" PRIu32 " instructions) label \"%s\"", index, routine->name,
                routine->instr_count, program->labels.items[task->label].name);
        if (task->core != NO_INDEX)
            fprintf(out, " core %" PRIu32, task->core);
        else
            fprintf(out, " window %" PRIu32, task->window);
        for (uint32_t i = 0; i < task->dep_count; i++) {
            const Dependency *dep = program_dep(program, task, i);
            fprintf(out, "%s%" PRIu32, i ? ", " : " after ", dep->task);
            if (dep->signal)
                fprintf(out, ".%" PRIu32, dep->signal);
        }
        fputc('\n', out);
    }
}
