#include "frontend/lower/lowering.h"

static bool run_passes(Lowering *lw, const LowerDumps *dumps)
{
    if (!legalise(lw) || !partition(lw))
        return false;
    if (dumps && dumps->tiles)
        dump_tiles(lw, dumps->tiles);
    VEC_OF_ZEROS(&lw->workloads, lw->program->labels.count);
    if (!emit_tasks(lw))
        return false;
    describe_labels(lw);
    assign_windows(lw);
    assign_core_groups(lw);
    if (!place_workspace(lw))
        return false;
    link_tasks(lw);
    assign_cores(lw);
    if (dumps && dumps->tasks)
        dump_tasks(lw, dumps->tasks);
    return true;
}

static void lowering_free(Lowering *lw)
{
    VEC_FREE(&lw->values);
    VEC_FREE(&lw->edges);
    VEC_FREE(&lw->groups);
    VEC_FREE(&lw->group_order);
    VEC_FREE(&lw->plans);
    VEC_FREE(&lw->scratches);
    VEC_FREE(&lw->origins);
    VEC_FREE(&lw->routine_facts);
    VEC_FREE(&lw->ordering_only);
    map_free(&lw->plan_index);
    map_free(&lw->routine_index);
    arena_free(&lw->arena);
}

Program *lower_graph(const Graph *graph, const Chip *chip, Scheduler scheduler,
                     const LowerDumps *dumps, Workloads *workloads, Diag *diag)
{
    Program *program = program_new(graph->name, chip, scheduler);
    VEC_EACH (tensor, &graph->tensors)
        program_add_tensor(program, tensor);
    Lowering lw = {.graph = graph, .chip = chip, .program = program, .diag = diag};
    const bool ok = run_passes(&lw, dumps);
    if (ok && workloads)
        *workloads = lw.workloads;
    else
        workloads_free(&lw.workloads);
    lowering_free(&lw);
    if (!ok)
        program_free(program);
    return ok ? program : NULL;
}
