#include "sim/timing/static_launch.h"

#include "isa/cost.h"
#include "sim/timing/core.h"
#include "sim/timing/tasks.h"

void static_launch(Engine *engine)
{
    bool kind_used[CORE_KIND_COUNT] = {false};
    for (uint32_t task = 0; task < engine->program->tasks.count; task++) {
        const CoreKind kind = task_routine(engine, task)->core_kind;
        const uint32_t index = engine->program->tasks.items[task].core;
        core_assign(engine, &engine->cores[engine_core_index(engine, kind, index)], task);
        kind_used[kind] = true;
    }
    const bool mixed = kind_used[CORE_CUBE] && kind_used[CORE_VECTOR];
    int64_t launched[CORE_KIND_COUNT] = {0};
    for (Core *core = engine->cores; core < engine->cores + engine->core_count; core++) {
        const CoreKind kind = core->result->kind;
        if (core->first_task != NO_INDEX)
            core_launch(engine, core,
                        chip_core_start_cycles(engine->chip, kind, launched[kind]++, mixed));
    }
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

void static_release(Engine *engine, uint32_t release, IndexVec *ready)
{
    if (tasks_release(engine, release, ready))
        tasks_queue_window(engine, engine->now + chip_cross_core_cycles(engine->chip), PATH_SYNC);
    wake_cores(engine, ready);
}

void static_open_window(Engine *engine, IndexVec *ready)
{
    tasks_open_window(engine, ready);
    wake_cores(engine, ready);
}
