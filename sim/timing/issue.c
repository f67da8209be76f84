#include "sim/timing/issue.h"

#include "sim/timing/limit.h"
#include "sim/timing/overheads.h"
#include "sim/timing/pipe.h"
#include "sim/timing/scalar.h"

// Returns the task that started `distance` before the next one, or NULL.
static const RunningTask *earlier_task(const Core *core, uint32_t distance)
{
    if (core->started_count < distance)
        return NULL;
    return &core->running[(core->started_count - distance) % RUNNING_RING];
}

// Returns when a task that an AICPU has posted starts, after `previous` (or NULL) has ended.
static Stamp dispatched_start(Engine *engine, uint32_t task, const RunningTask *previous)
{
    const Chip *chip = engine->chip;
    const TaskState *state = &engine->tasks[task];
    int64_t cycle = state->dispatch_cycle + chip_ns_to_cycles(chip, chip->runtime.dispatch_ns);
    Stamp cause = state->ready;
    if (previous) {
        const int64_t gap_cycles = chip_ns_to_cycles(chip, chip->runtime.task_gap_ns);
        cycle = max_i64(cycle, previous->end.cycle + gap_cycles);
        stamp_raise(&cause, previous->end);
    }
    return stamp_until(&engine->paths, cause, cycle, blame_task(engine, task, PATH_DISPATCH));
}

// Takes the next half of each buffer that the task half fills, and finds what it must wait for.
static void overlap_earlier_tasks(Engine *engine, Core *core, RunningTask *running)
{
    running->placement.upper_halves = core->upper_halves & running->code->half_spaces;
    core->upper_halves ^= running->code->half_spaces;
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
    const uint32_t routine = engine->program->tasks.items[task].routine;
    const DecodedRoutine *code = &engine->routines[routine];
    core_prepare(engine, core, code);
    RunningTask *running = &core->running[core->started_count % RUNNING_RING];
    running->task = task;
    running->issue_blame = blame_task(engine, task, PATH_ISSUE);
    running->code = code;
    running->placement = (Placement){.routine = routine};
    running->uops_left = code->queued_count + 1;
    running->end = core->scalar;
    running->marks.count = running->signals.count = 0;
    running->earlier_count = 0;
    for (uint32_t i = 0; i < code->mark_count; i++)
        VEC_PUSH(&running->marks, (Stamp){.cycle = -1});
    VEC_EACH (uops, &code->signal_uops)
        VEC_PUSH(&running->signals, (SignalState){.uops_left = *uops});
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
    if (must_end && must_end->uops_left > 0)
        return false;

    TaskState *state = &engine->tasks[task];
    Stamp start = state->ready;
    if (engine->aicpu)
        start = dispatched_start(engine, task, must_end);
    else if (must_end)
        stamp_raise(&start, must_end->end);
    if (start.cycle > core->scalar.cycle) {
        core->scalar = start;
        core->stalls.rare.resume_cycle = start.cycle;
    }
    state->ready.node = 0;
    state->start_cycle = core->scalar.cycle;
    core->last_started = task;
    core->issuing = begin_running(engine, core, task);
    core->next_uop = core->issuing->code->uops.items;
    if (engine->aicpu) {
        const int64_t shown_cycles =
            chip_ns_to_cycles(engine->chip, engine->chip->runtime.finish_ns);
        engine_schedule(engine, state->start_cycle + shown_cycles, EVENT_START, core->index);
        overheads_begin_task(engine, core);
    } else {
        state->dispatch_cycle = state->start_cycle;
        data_cache_empty(&core->cache);
        limit_start_task(engine, task);
    }
    return true;
}

static bool pass_barrier(Engine *engine, Core *core, const MicroOp *uop)
{
    Stamp drained = core->scalar;
    for (const PipeUnit *unit = core->pipes; unit < core->pipes + PIPE_COUNT; unit++) {
        if (unit->count > 0 || unit->transferring)
            return false;
        stamp_raise(&drained, unit->done);
    }
    drained = stamp_after(&engine->paths, drained, engine->chip->barrier_cycles,
                          blame_uop(core->issuing, uop, PATH_LATENCY));
    if (engine->options->timeline)
        core_record_span(engine, core->issuing, uop, core->scalar.cycle, drained.cycle);
    core->stalls.rare.barrier_cycles += drained.cycle - core->scalar.cycle;
    core->scalar = drained;
    return true;
}

// Issues micro-ops into their queues, until one is of another sort, has a step of code before it,
// or finds no room. It is the hottest loop of issue, and keeps the scalar unit's stamp to itself.
static void issue_plain(Engine *engine, Core *core, const MicroOp *end)
{
    const Blame blame = core->issuing->issue_blame;
    const MicroOp *uop = core->next_uop;
    Stamp scalar = stamp_at(&core->scalar);
    for (; uop < end && uop->pipe < PIPE_S; uop++) {
        PipeUnit *unit = &core->pipes[uop->pipe];
        if (unit->count == unit->depth) {
            core->full_unit = unit;
            break;
        }
        core_enqueue(core, unit, uop, &scalar);
        scalar = stamp_after(&engine->paths, scalar, uop->issue_cycles, blame);
    }
    core->scalar = scalar;
    core->next_uop = uop;
}

// Returns false if the micro-op, which holds the scalar unit, waits for something not yet known.
static bool issue_own(Engine *engine, Core *core, const MicroOp *uop)
{
    if (!(uop->pipe == PIPE_S ? scalar_execute(engine, core, uop)
                              : pass_barrier(engine, core, uop)))
        return false;
    core->scalar =
        stamp_after(&engine->paths, core->scalar, uop->issue_cycles, core->issuing->issue_blame);
    core->next_uop++;
    return true;
}

// Returns whether it got anywhere.
static bool issue(Engine *engine, Core *core)
{
    const bool started = !core->issuing && start_next_task(engine, core);
    RunningTask *task = core->issuing;
    if (!task)
        return false;
    const MicroOp *const uops = task->code->uops.items, *const end = uops + task->code->uops.count;
    const MicroOp *const first = core->next_uop;
    core->full_unit = NULL;
    while (core->next_uop < end) {
        if (core->next_step && core->next_uop == uops + core->next_step->uop)
            overheads_take_step(engine, core);
        if (core->next_uop->pipe < PIPE_S)
            issue_plain(engine, core, core->next_step ? uops + core->next_step->uop : end);
        else if (!issue_own(engine, core, core->next_uop))
            break;
        if (core->full_unit)
            break;
    }
    if (core->next_uop < end)
        return started || core->next_uop > first;
    core->issuing = NULL;
    core_retire_uop(engine, task, core->scalar);
    return true;
}

void core_advance(Engine *engine, Core *core)
{
    for (bool moved = true; moved;) {
        const PipeUnit *full = core->full_unit;
        moved = (!full || full->count < full->depth) && issue(engine, core);
        moved |= pipes_advance(engine, core);
    }
}
