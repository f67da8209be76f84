// The text of `emit --stage tiles` and `emit --stage tasks`.
#include "frontend/graph/ops.h"
#include "frontend/lower/fuse.h"

#include <inttypes.h>

static void dump_op(const Lowering *lw, NodeId id, FILE *out)
{
    const LoweredValue *value = value_at(lw, id);
    const Node *node = &value->node;
    fprintf(out, "  %%%-5" PRIu32 " %-9s %-5s %-18s ", id, node_name(node),
            dtype_names[node->dtype], shape_text(&node->extent).text);
    if (node->kind == NODE_MATMUL) {
        const PlannedMatmul *planned = &lw->plans.items[value->plan];
        fprintf(out, "k %" PRId64 ", tile %s, swizzle %" PRId64, planned->problem.extent[DIM_K],
                cube_tile_text(&planned->plan.tile).text, planned->plan.swizzle);
    } else {
        fprintf(out, "%" PRId64 " x tile %s", tile_count(node_domain(lw, node), &value->tile),
                vec_tile_text(&value->tile).text);
    }
    for (uint32_t i = 0; i < value->edge_count; i++)
        fprintf(out, "%s%%%" PRIu32, i ? ", " : " from ",
                lw->edges.items[value->first_edge + i].producer);
    if (value->scratch != NO_INDEX)
        fputs(" -> workspace", out);
    if (node_is_write(node))
        fprintf(out, " -> %s", lw->graph->tensors.items[node->tensor].name);
    for (NodeId write = value->first_write; write != NO_INDEX;
         write = value_at(lw, write)->next_write)
        fprintf(out, " -> %s", lw->graph->tensors.items[node_at(lw, write)->tensor].name);
    fprintf(out, "  # %s line %" PRIu32 "\n", node->tuning->label, node->site.line);
}

void dump_tiles(const Lowering *lw, FILE *out)
{
    IndexVec *ops = MEM_NEW(IndexVec, lw->groups.count);
    for (NodeId id = 0; id < lw->values.count; id++)
        if (host_of(lw, id) != NO_INDEX)
            VEC_PUSH(&ops[host_of(lw, id)], id);
    VEC_EACH (index, &lw->group_order) {
        const Group *group = group_at(lw, *index);
        fprintf(out, "%s group in instance %" PRIu32, core_kind_names[group->core_kind],
                node_at(lw, group->first_member)->instance);
        if (group->core_kind == CORE_VECTOR)
            fprintf(out, ": %" PRId64 " x band %s", tile_count(&group->domain, &group->band),
                    vec_tile_text(&group->band).text);
        fputc('\n', out);
        VEC_EACH (id, &ops[*index])
            dump_op(lw, *id, out);
        VEC_FREE(&ops[*index]);
    }
    free(ops);
}

void dump_tasks(const Lowering *lw, FILE *out)
{
    const Program *program = lw->program;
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
