#include "sim/timing/tasks.h"

#include "isa/cost/cost.h"

#include <assert.h>

// Each iteration of a parallel loop is a window of its own to an AICPU.
static void list_windows(Engine *engine)
{
    const Program *program = engine->program;
    const IndexVec *instances = &program->window_instances;
    size_t next_read = 0, next_iteration = 0;
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        const uint32_t number = program->tasks.items[task].window;
        const bool starts_window = task == 0 || number != program->tasks.items[task - 1].window;
        if (starts_window) {
            const int64_t count = number < instances->count ? instances->items[number] : 1;
            const size_t first_read = next_read;
            while (next_read < program->read_backs.count &&
                   program->read_backs.items[next_read].before <= number)
                next_read++;
            VEC_PUSH(&engine->windows, (Window){.first_task = task,
                                                .instances = count,
                                                .width = 1,
                                                .follows_read_back = next_read > first_read});
        }
        if (program->scheduler != SCHED_STATIC && next_iteration < program->iterations.count &&
            program->iterations.items[next_iteration].first_task == task) {
            const ParallelIteration *iteration = &program->iterations.items[next_iteration++];
            if (!starts_window)
                VEC_PUSH(&engine->windows, (Window){.first_task = task, .width = iteration->width});
            VEC_LAST(&engine->windows).instances = iteration->instances;
            VEC_LAST(&engine->windows).is_parallel = true;
        }
        VEC_LAST(&engine->windows).end_task = task + 1;
        VEC_LAST(&engine->windows).unended++;
    }
}

static Release *awaited_release(const Engine *engine, const Task *task, uint32_t dep_index)
{
    const Dependency dep = *program_dep(engine->program, task, dep_index);
    return &engine->releases.items[engine->tasks[dep.task].first_release + dep.signal];
}

// Sorts by counting, and fills from the back so that each release's waiters are in task order.
static void list_waiters(Engine *engine)
{
    const Program *program = engine->program;
    VEC_EACH (task, &program->tasks)
        for (uint32_t i = 0; i < task->dep_count; i++)
            awaited_release(engine, task, i)->first_waiter++;
    uint32_t total = 0;
    VEC_EACH (release, &engine->releases) {
        total += release->first_waiter;
        release->first_waiter = total;
    }
    engine->waiters = MEM_NEW(uint32_t, total);
    for (uint32_t index = (uint32_t)program->tasks.count; index-- > 0;) {
        const Task *task = &program->tasks.items[index];
        for (uint32_t i = 0; i < task->dep_count; i++)
            engine->waiters[--awaited_release(engine, task, i)->first_waiter] = index;
    }
}

void tasks_init(Engine *engine)
{
    const Program *program = engine->program;
    engine->tasks = MEM_NEW(TaskState, program->tasks.count);
    VEC_RESERVE(&engine->releases, program->tasks.count + 1);
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        engine->tasks[task] = (TaskState){
            .waiting = program->tasks.items[task].dep_count + 1,
            .last_dep = NO_INDEX,
            .core = NO_INDEX,
            .next_on_core = NO_INDEX,
            .first_release = (uint32_t)engine->releases.count,
        };
        for (uint32_t signal = 0; signal <= task_routine(engine, task)->signal_count; signal++)
            VEC_PUSH(&engine->releases, (Release){.task = task});
    }
    VEC_PUSH(&engine->releases, (Release){.task = NO_INDEX});
    assert(engine->releases.count < 1U << EVENT_SUBJECT_BITS);
    list_waiters(engine);
    list_windows(engine);
}

void tasks_free(Engine *engine)
{
    free(engine->tasks);
    free(engine->waiters);
    VEC_FREE(&engine->releases);
    VEC_FREE(&engine->windows);
}

void tasks_hold_stamps(Engine *engine)
{
    for (size_t task = 0; task < engine->program->tasks.count; task++)
        paths_hold(&engine->paths, &engine->tasks[task].ready);
    VEC_EACH (release, &engine->releases)
        paths_hold(&engine->paths, &release->stamp);
    paths_hold(&engine->paths, &engine->window_edge);
}

void tasks_report(Engine *engine, uint32_t task, uint32_t signal, Stamp stamp)
{
    const uint32_t release = engine->tasks[task].first_release + signal;
    engine_ends_after(engine, stamp.cycle);
    if (signal == 0)
        engine->tasks[task].end_cycle = stamp.cycle;
    else if (!release_has_waiters(engine, release))
        return;
    engine->releases.items[release].stamp = stamp;
    const Chip *chip = engine->chip;
    const int64_t delay = engine->aicpu ? chip_ns_to_cycles(chip, chip->runtime.finish_ns) : 0;
    engine_schedule(engine, stamp.cycle + delay, EVENT_RELEASE, release);
}

bool release_is_end(const Engine *engine, uint32_t release)
{
    return engine->tasks[engine->releases.items[release].task].first_release == release;
}

bool release_has_waiters(const Engine *engine, uint32_t release)
{
    const Release *releases = engine->releases.items;
    return releases[release].first_waiter < releases[release + 1].first_waiter;
}

static void satisfy(Engine *engine, uint32_t task, Stamp stamp, uint32_t by_task, IndexVec *ready)
{
    TaskState *state = &engine->tasks[task];
    if (stamp.cycle > state->ready.cycle) {
        state->ready = stamp;
        state->last_dep = by_task;
    }
    if (--state->waiting == 0)
        VEC_PUSH(ready, task);
}

void tasks_open_window(Engine *engine, IndexVec *ready)
{
    Window *window = &engine->windows.items[engine->next_window++];
    window->open_cycle = engine->window_edge.cycle;
    for (uint32_t task = window->first_task; task < window->end_task; task++)
        satisfy(engine, task, engine->window_edge, NO_INDEX, ready);
}

uint32_t tasks_open_window_of(const Engine *engine, uint32_t task)
{
    uint32_t window = engine->oldest_window;
    while (task >= engine->windows.items[window].end_task)
        window++;
    return window;
}

bool tasks_release(Engine *engine, uint32_t release, IndexVec *ready)
{
    Release *from = &engine->releases.items[release];
    const Stamp stamp = from->stamp;
    from->stamp.node = 0;
    for (uint32_t i = from->first_waiter; i < from[1].first_waiter; i++) {
        const uint32_t task = engine->waiters[i];
        const bool syncs =
            !engine->aicpu && engine->tasks[task].core != engine->tasks[from->task].core;
        const Stamp arrival =
            syncs ? stamp_after(&engine->paths, stamp, chip_cross_core_cycles(engine->chip),
                                blame_task(engine, task, PATH_SYNC))
                  : stamp;
        satisfy(engine, task, arrival, from->task, ready);
    }
    if (!release_is_end(engine, release))
        return false;
    stamp_raise(&engine->window_edge, stamp);
    engine->tasks_ended++;
    Window *windows = engine->windows.items;
    windows[tasks_open_window_of(engine, from->task)].unended--;
    if (windows[engine->oldest_window].unended > 0)
        return false;
    while (engine->oldest_window < engine->next_window && !windows[engine->oldest_window].unended)
        engine->oldest_window++;
    return true;
}

void tasks_queue_window(Engine *engine, int64_t cycle, PathCause cause)
{
    if (engine->next_window == engine->windows.count)
        return;
    engine->window_edge = stamp_until(&engine->paths, engine->window_edge, cycle, blame_run(cause));
    engine_schedule(engine, cycle, EVENT_WINDOW, 0);
}
