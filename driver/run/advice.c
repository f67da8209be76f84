#include "driver/run/advice.h"

#include "frontend/plan/advice.h"

LabelRecord *label_records(const Chip *chip, const Workloads *workloads)
{
    LabelRecord *records = workloads->count ? MEM_NEW(LabelRecord, workloads->count) : NULL;
    for (size_t i = 0; i < workloads->count; i++) {
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
            const TileAdvice advice = advise_tile(chip, &workloads->items[i], kind);
            records[i].tiles[kind] = workloads->items[i].tiles[kind];
            records[i].quicker_tile[kind] = advice.tile;
            records[i].quicker_saving[kind] = advice.saving;
        }
    }
    return records;
}
