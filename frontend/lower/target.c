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
    .forwards_assembles = true,
    .cuts_by_l0_tile = true,
    .orders_by_column = true,
    .bursts_by_row = true,
    .computes_by_row = true,
    .merges_by_likeness = true,
    .joins_tasks = true,
    .min_vector_tasks = 48, // PyPTO's mg_vec_parallel_lb is the same on every chip.
    .min_tasks_per_cube = 2,
    .max_window_tasks = 60000,
};

Target target_for(const Chip *chip, Scheduler scheduler)
{
    return (Target){.chip = chip,
                    .traits = scheduler == SCHED_STATIC ? &static_traits : &aicpu_traits};
}

int64_t cores_within_reach(const Target *target, const Instance *instance, CoreKind kind)
{
    const int64_t *cores = target->chip->cores;
    return instance_is_pinned(target, instance) ? max_i64(1, cores[kind] / cores[CORE_CUBE])
                                                : cores[kind];
}
