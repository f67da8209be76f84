#include "frontend/lower/target.h"

static const CompileTraits static_traits = {
    .assigns_cores = true,
    .pins_group_loops = true,
    .overlaps_tasks = true,
    .uses_unit_flag = true,
    .takes_tiles_literally = true,
};

static const CompileTraits aicpu_traits = {
    .limits_windows = true,
};

Target target_for(const Chip *chip, Scheduler scheduler)
{
    return (Target){chip, scheduler == SCHED_STATIC ? &static_traits : &aicpu_traits};
}

int64_t cores_within_reach(const Target *target, const Instance *instance, CoreKind kind)
{
    const int64_t *cores = target->chip->cores;
    return instance_is_pinned(target, instance) ? max_i64(1, cores[kind] / cores[CORE_CUBE])
                                                : cores[kind];
}
