#include "driver/run/label_records.h"

#include "driver/run/traced_work.h"
#include "frontend/plan/advice.h"

static bool is_planned(const Workload *workload, CoreKind kind)
{
    const MatmulPlan *asked = &workload->cube.asked;
    return kind == CORE_CUBE ? !asked->tile.l0[DIM_M] && !asked->l1_reuse && asked->nbuffer <= 1
                             : !workload->vector.is_stated && !workload->vector.merge;
}

LabelRecord *label_records(const Graph *graph, const Program *program, const Workloads *workloads)
{
    if (workloads->count == 0)
        return NULL;
    LabelRecord *records = MEM_NEW(LabelRecord, workloads->count);
    survey_traced_work(graph, program, records);
    for (size_t i = 0; i < workloads->count; i++) {
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
            const TileAdvice advice = advise_tile(&program->chip, &workloads->items[i], kind);
            records[i].tiles[kind] = workloads->items[i].tiles[kind];
            records[i].is_planned[kind] = is_planned(&workloads->items[i], kind);
            records[i].like_tiles[kind] = workloads->items[i].like_tiles[kind];
            records[i].quicker_tile[kind] = advice.tile;
            records[i].quicker_saving[kind] = advice.saving;
        }
    }
    return records;
}

ControlRecords control_records(const Graph *graph)
{
    ControlRecords records = {0};
    for (size_t i = 0; graph && i < graph->controls.count; i++) {
        const Control *control = &graph->controls.items[i];
        VEC_PUSH(&records,
                 (ControlRecord){control->family, control->place, control->label, control->site,
                                 vec_tile_text(&control->vec_tile), control->splits_k});
    }
    return records;
}
