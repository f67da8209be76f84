#include "isa/fused.h"

bool cross_set_reaches(const Chip *chip, CrossMode mode, CoreId from, CoreId to)
{
    if (mode == CROSS_SAME_KIND)
        return from.kind == to.kind;
    if (core_group(chip, from) != core_group(chip, to))
        return false;
    if (mode == CROSS_GROUP_VECTORS)
        return from.kind == CORE_VECTOR && to.kind == CORE_VECTOR;
    return from.kind != to.kind;
}

static int locate_task(const void *task, const void *fused)
{
    const uint32_t index = *(const uint32_t *)task;
    return index < ((const FusedTask *)fused)->first_task ? -1 : index >= fused_end_task(fused);
}

const FusedTask *program_fused_task(const Program *program, uint32_t task)
{
    if (program->fused.count == 0)
        return NULL;
    return bsearch(&task, program->fused.items, program->fused.count, sizeof(FusedTask),
                   locate_task);
}

bool tasks_are_fused(const Program *program, uint32_t a, uint32_t b)
{
    const FusedTask *fused = program_fused_task(program, a);
    return fused && locate_task(&b, fused) == 0;
}

uint32_t program_most_parts(const Program *program)
{
    uint32_t most = 1;
    VEC_EACH (fused, &program->fused)
        most = fused->part_count > most ? fused->part_count : most;
    return most;
}
