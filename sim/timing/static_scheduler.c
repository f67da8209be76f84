#include "sim/timing/static_scheduler.h"

#include "isa/cost/cost.h"
#include "sim/timing/issue.h"
#include "sim/timing/tasks.h"

void static_start(Engine *engine)
{
    int64_t used[CORE_KIND_COUNT] = {0};
    for (uint32_t task = 0; task < engine->program->tasks.count; task++) {
        const CoreKind kind = task_routine(engine, task)->core_kind;
        const uint32_t index = engine->program->tasks.items[task].core;
        Core *core = &engine->cores[engine_core_index(engine, kind, index)];
        used[kind] += core->first_task == NO_INDEX;
        core_assign(engine, core, task);
    }
    int64_t start_cycle = chip_start_cycles(engine->chip, used[CORE_CUBE], used[CORE_VECTOR]);
    if (engine->program->takes_tiling_data)
        start_cycle += chip_tiling_data_cycles(engine->chip, used[CORE_CUBE], used[CORE_VECTOR]);
    for (Core *core = engine->cores; core < engine->cores + engine->core_count; core++)
        if (core->first_task != NO_INDEX)
            core_launch(engine, core, start_cycle);
    tasks_queue_window(engine, 0, PATH_LAUNCH);
}

static void wake_cores(Engine *engine, IndexVec *ready)
{
    VEC_EACH (task, ready) {
        Core *core = &engine->cores[engine->tasks[*task].core];
        if (core_next_task(engine, core) == *task)
            core_advance(engine, core);
    }
    ready->count = 0;
}

// With no control CPU, each scalar unit reads a result back for itself.
static int64_t window_delay_cycles(const Engine *engine)
{
    const bool reads_back = engine->next_window < engine->windows.count &&
                            engine->windows.items[engine->next_window].follows_read_back;
    return chip_cross_core_cycles(engine->chip) +
           (reads_back ? engine->chip->scalar.miss_cycles : 0);
}

void static_release(Engine *engine, uint32_t release, IndexVec *ready)
{
    if (tasks_release(engine, release, ready))
        tasks_queue_window(engine, engine->now + window_delay_cycles(engine), PATH_SYNC);
    wake_cores(engine, ready);
}

void static_open_window(Engine *engine, IndexVec *ready)
{
    tasks_open_window(engine, ready);
    wake_cores(engine, ready);
}
