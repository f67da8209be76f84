// The scalar unit: starting tasks, and issuing their instructions. pipe.c executes them.
#include "sim/timing/core.h"

#include "sim/timing/pipe.h"

void core_init(Core *core, uint32_t index, CoreResult *result)
{
    *core = (Core){.index = index,
                   .result = result,
                   .first_task = NO_INDEX,
                   .last_task = NO_INDEX,
                   .last_started = NO_INDEX};
}

// Left until a core gets work, since many never do.
static void allocate_queues(const Chip *chip, Core *core)
{
    core->flags = MEM_NEW(FlagSets, plan_flag_count(chip));
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        core->pipes[pipe].depth = (uint32_t)chip->queue_depth[pipe];
        core->pipes[pipe].queue = MEM_NEW(QueueEntry, core->pipes[pipe].depth);
    }
}

void core_free(const Engine *engine, Core *core)
{
    for (size_t i = 0; core->flags && i < plan_flag_count(engine->chip); i++)
        VEC_FREE(&core->flags[i]);
    free(core->flags);
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        free(core->pipes[pipe].queue);
    for (size_t i = 0; i < RUNNING_RING; i++) {
        VEC_FREE(&core->running[i].marks);
        VEC_FREE(&core->running[i].signals);
    }
}

void core_hold_stamps(Engine *engine, Core *core)
{
    Paths *paths = &engine->paths;
    paths_hold(paths, &core->scalar);
    for (size_t i = 0; core->flags && i < plan_flag_count(engine->chip); i++)
        VEC_EACH (set, &core->flags[i])
            paths_hold(paths, set);
    for (PipeUnit *unit = core->pipes; unit < core->pipes + PIPE_COUNT; unit++) {
        paths_hold(paths, &unit->free);
        paths_hold(paths, &unit->done);
        for (uint32_t i = 0; i < unit->depth; i++)
            paths_hold(paths, &unit->queue[i].stamp);
    }
    for (RunningTask *task = core->running; task < core->running + RUNNING_RING; task++) {
        paths_hold(paths, &task->end);
        VEC_EACH (mark, &task->marks)
            paths_hold(paths, mark);
        VEC_EACH (signal, &task->signals)
            paths_hold(paths, &signal->stamp);
    }
}

void core_assign(Engine *engine, Core *core, uint32_t task)
{
    if (core->first_task == NO_INDEX) {
        allocate_queues(engine->chip, core);
        core->first_task = task;
    } else {
        engine->tasks[core->last_task].next_on_core = task;
    }
    core->last_task = task;
    engine->tasks[task].core = core->index;
}

void core_launch(Engine *engine, Core *core, int64_t cycle)
{
    core->launch_cycle = cycle;
    core->scalar = stamp_until(&engine->paths, (Stamp){0}, cycle, blame_run(PATH_LAUNCH));
}

void core_record_span(Engine *engine, const RunningTask *task, const Step *step,
                      int64_t start_cycle, int64_t end_cycle)
{
    const Pipe pipe = step->kind == STEP_SIGNAL
                          ? task_routine(engine, task->task)->instrs[step->instr].pipe
                          : step->pipe;
    VEC_PUSH(&engine->result->timeline,
             (InstrSpan){task->task, step->instr, pipe, start_cycle, end_cycle});
}

// The task that started `distance` before the next one, or NULL.
static const RunningTask *earlier_task(const Core *core, uint32_t distance)
{
    if (core->started_count < distance)
        return NULL;
    return &core->running[(core->started_count - distance) % RUNNING_RING];
}

// When a task that an AICPU has posted starts, after `previous` (or NULL) has ended.
static Stamp dispatched_start(Engine *engine, uint32_t task, const RunningTask *previous)
{
    const Chip *chip = engine->chip;
    const TaskState *state = &engine->tasks[task];
    const double delivery_ns = previous ? chip->runtime.dispatch_ns : chip->runtime.first_task_ns;
    int64_t cycle = state->dispatch_cycle + chip_ns_to_cycles(chip, delivery_ns);
    Stamp cause = state->ready;
    if (previous) {
        const int64_t gap_cycles = chip_ns_to_cycles(chip, chip->runtime.task_gap_ns);
        cycle = max_i64(cycle, previous->end.cycle + gap_cycles);
        cause = stamp_later(cause, previous->end);
    }
    return stamp_until(&engine->paths, cause, cycle, blame_task(engine, task, PATH_DISPATCH));
}

// Takes the next half of each buffer that the task half fills, and finds what it must wait for.
static void overlap_earlier_tasks(Engine *engine, Core *core, RunningTask *running)
{
    running->placement.upper_halves = core->upper_halves & running->plan->half_spaces;
    core->upper_halves ^= running->plan->half_spaces;
    for (uint32_t distance = 1; distance <= OVERLAPPED_TASKS; distance++) {
        const RunningTask *earlier = earlier_task(core, distance);
        if (!earlier)
            break;
        running->earlier[running->earlier_count].marks = earlier->marks.items;
        running->earlier[running->earlier_count++].waits =
            overlaps_find(&engine->overlaps, earlier->placement, running->placement);
    }
}

static RunningTask *begin_running(Engine *engine, Core *core, uint32_t task)
{
    RunningTask *running = &core->running[core->started_count % RUNNING_RING];
    const uint32_t routine = engine->program->tasks.items[task].routine;
    const Plan *plan = &engine->plans[routine];
    running->task = task;
    running->owner = blame_task(engine, task, PATH_ISSUE).owner;
    running->plan = plan;
    running->placement = (Placement){.routine = routine};
    running->steps_left = 1;
    running->end = core->scalar;
    running->marks.count = running->signals.count = 0;
    running->earlier_count = 0;
    for (uint32_t i = 0; i < plan->mark_count; i++)
        VEC_PUSH(&running->marks, (Stamp){.cycle = -1});
    VEC_EACH (steps, &plan->signal_steps)
        VEC_PUSH(&running->signals, (SignalState){.steps_left = *steps});
    if (!engine->aicpu)
        overlap_earlier_tasks(engine, core, running);
    core->started_count++;
    return running;
}

static bool start_next_task(Engine *engine, Core *core)
{
    const uint32_t task = core_next_task(engine, core);
    if (task == NO_INDEX || engine->tasks[task].waiting > 0)
        return false;
    const RunningTask *must_end = earlier_task(core, engine->aicpu ? 1 : OVERLAPPED_TASKS + 1);
    if (must_end && must_end->steps_left > 0)
        return false;

    TaskState *state = &engine->tasks[task];
    Stamp start = state->ready;
    if (engine->aicpu)
        start = dispatched_start(engine, task, must_end);
    else if (must_end)
        start = stamp_later(start, must_end->end);
    if (start.cycle > core->scalar.cycle) {
        core->scalar = start;
        core->resume_cycle = start.cycle;
    }
    state->ready.node = 0;
    state->start_cycle = core->scalar.cycle;
    if (!engine->aicpu)
        state->dispatch_cycle = state->start_cycle;
    core->last_started = task;
    core->next_step = 0;
    core->issuing = begin_running(engine, core, task);
    return true;
}

static bool pass_barrier(Engine *engine, Core *core, const Step *step)
{
    Stamp drained = core->scalar;
    for (const PipeUnit *unit = core->pipes; unit < core->pipes + PIPE_COUNT; unit++) {
        if (unit->count > 0 || unit->transferring)
            return false;
        drained = stamp_later(drained, unit->done);
    }
    drained = stamp_after(&engine->paths, drained, engine->chip->barrier_cycles,
                          blame_step(core->issuing, step, PATH_LATENCY));
    if (engine->options->timeline)
        core_record_span(engine, core->issuing, step, core->scalar.cycle, drained.cycle);
    core->stalls.barrier_cycles += drained.cycle - core->scalar.cycle;
    core->scalar = drained;
    return true;
}

static bool enqueue(Core *core, const Step *step)
{
    PipeUnit *unit = &core->pipes[step->pipe];
    if (unit->count == unit->depth)
        return false;
    QueueEntry *entry = &unit->queue[unit->tail];
    if (entry->stamp.cycle > core->scalar.cycle) { // its last holder has yet to leave
        core->stalls.queue_cycles += entry->stamp.cycle - core->scalar.cycle;
        core->scalar = entry->stamp;
    }
    *entry = (QueueEntry){step, core->issuing, core->scalar, core->resume_cycle, core->stalls};
    unit->tail = unit->tail + 1 == unit->depth ? 0 : unit->tail + 1;
    unit->count++;
    core->issuing->steps_left++;
    return true;
}

// Returns whether it got anywhere.
static bool issue(Engine *engine, Core *core)
{
    const bool started = !core->issuing && start_next_task(engine, core);
    RunningTask *task = core->issuing;
    if (!task)
        return false;
    const uint32_t first_step = core->next_step;
    const int64_t issue_cycles = engine->chip->issue_cycles;
    const Blame blame = blame_task(engine, task->task, PATH_ISSUE);
    for (; core->next_step < task->plan->steps.count; core->next_step++) {
        const Step *step = &task->plan->steps.items[core->next_step];
        const bool issued =
            step->kind == STEP_BARRIER_ALL ? pass_barrier(engine, core, step) : enqueue(core, step);
        if (!issued)
            return started || core->next_step > first_step;
        if (!step->continues)
            core->scalar = stamp_after(&engine->paths, core->scalar, issue_cycles, blame);
    }
    core->issuing = NULL;
    core_retire_step(engine, task, core->scalar);
    return true;
}

void core_advance(Engine *engine, Core *core)
{
    for (bool moved = true; moved;) {
        moved = issue(engine, core);
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
            if (core->pipes[pipe].count > 0 && !core->pipes[pipe].transferring)
                moved |= pipe_advance(engine, core, pipe);
    }
}
