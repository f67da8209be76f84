// What pinning and list scheduling both ask about cores.
#pragma once

#include "isa/program.h"

static inline CoreKind core_kind_of(const Program *program, uint32_t task)
{
    return program_routine(program, &program->tasks.items[task])->core_kind;
}

// Returns the first of the cores that have the fewest cycles.
static inline uint32_t least_busy(const int64_t *cycles, int64_t count)
{
    uint32_t index = 0;
    for (uint32_t i = 1; i < count; i++)
        if (cycles[i] < cycles[index])
            index = i;
    return index;
}
