// These functions say which tasks are parts of a fused task, and whom a cross-core set reaches.
#pragma once

#include "isa/program.h"

typedef struct {
    CoreKind kind;
    uint32_t index; // It counts the cores of its kind.
} CoreId;

static inline CoreId task_core(const Program *program, uint32_t task)
{
    const Task *stated = &program->tasks.items[task];
    return (CoreId){program_routine(program, stated)->core_kind, stated->core};
}

// Returns the cube core whose group holds `core`.
static inline uint32_t core_group(const Chip *chip, CoreId core)
{
    return core.kind == CORE_CUBE ? core.index : core.index / (uint32_t)chip->vectors_per_cube;
}

// Tells whether a set of this mode on one core reports to the other, which holds both ways or
// neither.
bool cross_set_reaches(const Chip *chip, CrossMode mode, CoreId from, CoreId to);

static inline uint32_t fused_end_task(const FusedTask *fused)
{
    return fused->first_task + fused->part_count;
}

static inline const Routine *part_routine(const Program *program, const FusedTask *fused,
                                          uint32_t part)
{
    return program_routine(program, &program->tasks.items[fused->first_task + part]);
}

// Returns the fused task of which `task` is a part, or NULL.
const FusedTask *program_fused_task(const Program *program, uint32_t task);

// Tells whether both are parts of one fused task. They may be the same part.
bool tasks_are_fused(const Program *program, uint32_t a, uint32_t b);

// Returns the most parts that any task has, and at least 1.
uint32_t program_most_parts(const Program *program);
