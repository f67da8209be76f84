#include "sim/timing/core.h"

void core_init(Core *core, uint32_t index, CoreResult *result)
{
    *core = (Core){.index = index,
                   .result = result,
                   .first_task = NO_INDEX,
                   .last_task = NO_INDEX,
                   .last_started = NO_INDEX,
                   .cache_window = NO_INDEX};
}

void core_prepare(const Engine *engine, Core *core, const DecodedRoutine *code)
{
    if (!core->running) {
        core->running = MEM_NEW(RunningTask, RUNNING_RING);
        core->flags = MEM_NEW(FlagSets, engine->flag_count);
    }
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        PipeUnit *unit = &core->pipes[pipe];
        if (unit->queue || !(pipe == PIPE_S || code->pipes_used >> pipe & 1))
            continue;
        // The scalar unit hands itself one thing at a time.
        unit->depth = pipe == PIPE_S ? 1 : (uint32_t)engine->chip->queue_depth[pipe];
        unit->head = unit->tail = unit->queue = MEM_NEW(QueueEntry, unit->depth + 1);
        unit->queue_end = unit->queue + unit->depth + 1;
        unit->state_cycles = core->result->pipes[pipe].cycles;
    }
}

void core_free(const Engine *engine, Core *core)
{
    if (!core->running)
        return;
    for (size_t i = 0; i < engine->flag_count; i++)
        VEC_FREE(&core->flags[i].others);
    free(core->flags);
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        free(core->pipes[pipe].queue);
        free(core->pipes[pipe].parcels);
    }
    free(core->cache.lines);
    VEC_FREE(&core->code);
    for (size_t i = 0; i < RUNNING_RING; i++) {
        VEC_FREE(&core->running[i].marks);
        VEC_FREE(&core->running[i].signals);
    }
    free(core->running);
}

void core_hold_stamps(Engine *engine, Core *core)
{
    Paths *paths = &engine->paths;
    paths_hold(paths, &core->scalar);
    if (!core->running)
        return;
    for (size_t i = 0; i < engine->flag_count; i++) {
        if (core->flags[i].count > 0)
            paths_hold(paths, &core->flags[i].oldest);
        VEC_EACH (set, &core->flags[i].others)
            paths_hold(paths, set);
    }
    for (PipeUnit *unit = core->pipes; unit < core->pipes + PIPE_COUNT; unit++) {
        paths_hold(paths, &unit->free);
        paths_hold(paths, &unit->done);
        // An entry can hold up only its pipe, or issue. Most are too early for either.
        const int64_t passed_cycle = min_i64(unit->free.cycle, core->scalar.cycle);
        for (QueueEntry *entry = unit->queue; entry != unit->queue_end; entry++)
            if (entry->stamp.cycle > passed_cycle)
                paths_hold(paths, &entry->stamp);
    }
    for (RunningTask *task = core->running; task < core->running + RUNNING_RING; task++) {
        paths_hold(paths, &task->end);
        // An AICPU's tasks wait for no marks.
        for (size_t i = 0; !engine->aicpu && i < task->marks.count; i++)
            paths_hold(paths, &task->marks.items[i]);
        VEC_EACH (signal, &task->signals)
            paths_hold(paths, &signal->stamp);
    }
}

void core_assign(Engine *engine, Core *core, uint32_t task)
{
    if (core->first_task == NO_INDEX)
        core->first_task = task;
    else
        engine->tasks[core->last_task].next_on_core = task;
    core->last_task = task;
    engine->tasks[task].core = core->index;
}

void core_launch(Engine *engine, Core *core, int64_t cycle)
{
    core->launch_cycle = cycle;
    core->scalar = stamp_until(&engine->paths, (Stamp){0}, cycle, blame_run(PATH_LAUNCH));
}

void core_record_span(Engine *engine, const RunningTask *task, const MicroOp *uop,
                      int64_t start_cycle, int64_t end_cycle)
{
    const Pipe pipe = uop->kind == UOP_SIGNAL
                          ? task_routine(engine, task->task)->instrs[uop->instr].pipe
                          : uop->pipe;
    VEC_PUSH(&engine->result->timeline,
             (InstrSpan){task->task, uop->instr, pipe, start_cycle, end_cycle, {0}, {0}});
}

void core_record_instr(Engine *engine, PipeUnit *unit, const RunningTask *task, const MicroOp *uop,
                       int64_t start_cycle, int64_t end_cycle)
{
    const InstrStalls before = unit->recorded;
    const InstrStalls now = {.l2_cycles = unit->state_cycles[PIPE_STATE_L2],
                             .hbm_cycles = unit->state_cycles[PIPE_STATE_HBM],
                             .previous_task_cycles = unit->state_cycles[PIPE_STATE_PREVIOUS],
                             .full_queue_cycles = unit->state_cycles[PIPE_STATE_QUEUE]};
    core_record_span(engine, task, uop, start_cycle, end_cycle);
    InstrSpan *span = &VEC_LAST(&engine->result->timeline);
    if (uop->kind == UOP_CROSS_WAIT)
        span->raiser = unit->raiser;
    span->stalls = (InstrStalls){
        .l2_cycles = now.l2_cycles - before.l2_cycles,
        .hbm_cycles = now.hbm_cycles - before.hbm_cycles,
        .previous_task_cycles = now.previous_task_cycles - before.previous_task_cycles,
        .full_queue_cycles = now.full_queue_cycles - before.full_queue_cycles,
    };
    unit->recorded = now;
}
