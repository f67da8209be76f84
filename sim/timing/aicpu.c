#include "sim/timing/aicpu.h"

#include "sim/timing/control_cpu.h"
#include "sim/timing/issue.h"
#include "sim/timing/limit.h"
#include "sim/timing/slots.h"
#include "sim/timing/tasks.h"

// A thread's round goes through these stages for its cube cores, and then for its vector cores.
typedef enum {
    STAGE_POLL,
    STAGE_EARLY_REFILL,
    STAGE_RESOLVE,
    STAGE_PLACE,
    STAGE_REFILL,
    STAGE_COUNT
} Stage;

typedef struct {
    IndexVec list;
    size_t head;
} IndexQueue;

// A mailbox holds what a core's status register shows, and its thread has yet to read.
typedef struct {
    uint32_t thread;
    bool shows_start;  // The core has taken up its pending task.
    IndexVec releases; // It has reached these.
    IndexQueue pinned; // These ready tasks may run nowhere else.
} Mailbox;

typedef struct {
    uint32_t index;
    CoreRange ranges[CORE_KIND_COUNT];
    CoreKind kind;
    Stage stage;
    uint32_t poll_position; // It counts among its cores of that kind.
    int64_t busy_cycles;    // What it is doing now takes this long.

    uint32_t unread_reports, pinned_tasks;
    IndexQueue releases; // It has read these, and has yet to resolve them.
    IndexVec fresh;      // It made these ready, and has yet to place them.
    bool has_drawn[CORE_KIND_COUNT];
    bool posted_in_round;
    uint32_t unreported_posts;

    // A thread with nothing to find makes no events. Its polls are made up for when it wakes.
    bool asleep;
    int64_t asleep_since;
} Thread;

struct Aicpu {
    Engine *engine;
    bool affinity, fair;
    bool is_parallel; // The open windows are iterations of a parallel loop.
    int64_t poll_cycles, complete_cycles, resolve_cycles, schedule_cycles, post_cycles;
    ControlCpu control;
    VEC(Thread) threads;
    Mailbox *mailboxes; // Each core has one.

    // Each open window has its queues of ready tasks, at its number modulo their count.
    IndexQueue shared[MAX_PARALLEL_WINDOWS][CORE_KIND_COUNT];
    uint32_t queued[CORE_KIND_COUNT];
    uint32_t unsent; // No thread has reported posting so many of the window's tasks.
};

static size_t queue_count(const IndexQueue *queue)
{
    return queue->list.count - queue->head;
}

static uint32_t queue_take(IndexQueue *queue, bool newest)
{
    const uint32_t index = newest ? VEC_POP(&queue->list) : queue->list.items[queue->head++];
    if (queue_count(queue) == 0)
        queue->head = queue->list.count = 0;
    return index;
}

static CoreKind task_kind(const Aicpu *aicpu, uint32_t task)
{
    return task_routine(aicpu->engine, task)->core_kind;
}

static bool is_pinned(const Aicpu *aicpu, uint32_t task)
{
    return aicpu->engine->program->tasks.items[task].core != NO_INDEX;
}

static void share(Aicpu *aicpu, IndexVec *ready)
{
    const Engine *engine = aicpu->engine;
    VEC_EACH (task, ready) {
        const CoreKind kind = task_kind(aicpu, *task);
        if (is_pinned(aicpu, *task)) {
            const uint32_t index = engine->program->tasks.items[*task].core;
            Mailbox *mailbox = &aicpu->mailboxes[engine_core_index(engine, kind, index)];
            VEC_PUSH(&mailbox->pinned.list, *task);
            aicpu->threads.items[mailbox->thread].pinned_tasks++;
        } else {
            const uint32_t window = tasks_open_window_of(engine, *task);
            VEC_PUSH(&aicpu->shared[window % MAX_PARALLEL_WINDOWS][kind].list, *task);
            aicpu->queued[kind]++;
        }
    }
    ready->count = 0;
}

static bool others_have_idle(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    VEC_EACH (other, &aicpu->threads)
        if (other != thread && other->ranges[kind].idle.count > 0)
            return true;
    return false;
}

// Near a window's end, a task in a pending slot would wait while another thread's core is idle.
static bool is_in_tail(const Aicpu *aicpu, CoreKind kind)
{
    return aicpu->unsent <= aicpu->engine->chip->cores[kind] && aicpu->threads.count > 1 &&
           !aicpu->is_parallel;
}

// Returns how many tasks the thread may post now.
static size_t room_for(const Aicpu *aicpu, const Thread *thread, CoreKind kind, bool from_queue)
{
    const bool idle_only =
        aicpu->fair ? others_have_idle(aicpu, thread, kind) : from_queue && is_in_tail(aicpu, kind);
    return idle_only ? thread->ranges[kind].idle.count : thread->ranges[kind].free_count;
}

static void post(Aicpu *aicpu, Thread *thread, uint32_t task, uint32_t core)
{
    Engine *engine = aicpu->engine;
    range_post(&thread->ranges[task_kind(aicpu, task)], core);
    thread->busy_cycles += aicpu->post_cycles;
    thread->posted_in_round = true;
    thread->unreported_posts++;
    engine->tasks[task].dispatch_cycle = engine->now + thread->busy_cycles;
    limit_post_task(engine, task);
    core_assign(engine, &engine->cores[core], task);
    core_advance(engine, &engine->cores[core]);
}

// Moves past the thread's next busy core of the present kind, and returns it or NO_INDEX.
static uint32_t next_busy_core(Thread *thread)
{
    const CoreRange *range = &thread->ranges[thread->kind];
    while (thread->poll_position < range->count)
        if (range->cores[thread->poll_position++].held > 0)
            return range->first + thread->poll_position - 1;
    return NO_INDEX;
}

// Each stage does one thing at a time, and returns false once it finds nothing more to do.

static bool poll_core(Aicpu *aicpu, Thread *thread)
{
    const uint32_t core = next_busy_core(thread);
    if (core == NO_INDEX)
        return false;
    Mailbox *mailbox = &aicpu->mailboxes[core];
    CoreRange *range = &thread->ranges[thread->kind];
    thread->busy_cycles += aicpu->poll_cycles;
    thread->unread_reports -= mailbox->shows_start + (uint32_t)mailbox->releases.count;
    if (mailbox->shows_start)
        range_acknowledge(range, core);
    VEC_EACH (release, &mailbox->releases) {
        VEC_PUSH(&thread->releases.list, *release);
        if (release_is_end(aicpu->engine, *release)) {
            range_retire(range, core);
            thread->busy_cycles += aicpu->complete_cycles;
        }
    }
    mailbox->shows_start = false;
    mailbox->releases.count = 0;
    return true;
}

// Returns a core of the thread's that has both a free slot and a task pinned to it, or NO_INDEX.
static uint32_t find_pinned(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    const CoreRange *range = &thread->ranges[kind];
    for (uint32_t i = 0; thread->pinned_tasks > 0 && i < range->count; i++)
        if (!range->cores[i].is_pending &&
            queue_count(&aicpu->mailboxes[range->first + i].pinned) > 0)
            return range->first + i;
    return NO_INDEX;
}

static bool can_draw(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    return (aicpu->queued[kind] > 0 && room_for(aicpu, thread, kind, true) > 0) ||
           find_pinned(aicpu, thread, kind) != NO_INDEX;
}

// Posts one batch: at most a task for each core, from the oldest window that has any.
static bool refill(Aicpu *aicpu, Thread *thread)
{
    const CoreKind kind = thread->kind;
    if (!can_draw(aicpu, thread, kind))
        return false;
    thread->busy_cycles += aicpu->schedule_cycles;
    for (uint32_t core; (core = find_pinned(aicpu, thread, kind)) != NO_INDEX;) {
        thread->pinned_tasks--;
        post(aicpu, thread, queue_take(&aicpu->mailboxes[core].pinned, false), core);
    }
    const bool newest = aicpu->affinity && thread->has_drawn[kind];
    size_t count =
        (size_t)min_i64((int64_t)room_for(aicpu, thread, kind, true), aicpu->queued[kind]);
    aicpu->queued[kind] -= (uint32_t)count;
    thread->has_drawn[kind] |= count > 0;
    for (uint32_t window = aicpu->engine->oldest_window; count > 0; window++) {
        IndexQueue *queue = &aicpu->shared[window % MAX_PARALLEL_WINDOWS][kind];
        for (; count > 0 && queue_count(queue) > 0; count--)
            post(aicpu, thread, queue_take(queue, newest), range_pick(&thread->ranges[kind]));
    }
    return true;
}

// Posts those of the thread's fresh tasks from `first` on that it has a slot for, oldest first.
static void post_at_once(Aicpu *aicpu, Thread *thread, size_t first)
{
    IndexVec *fresh = &thread->fresh;
    size_t kept = first;
    for (size_t i = first; i < fresh->count; i++) {
        const uint32_t task = fresh->items[i];
        const CoreKind kind = task_kind(aicpu, task);
        if (!is_pinned(aicpu, task) && room_for(aicpu, thread, kind, false) > 0)
            post(aicpu, thread, task, range_pick(&thread->ranges[kind]));
        else
            fresh->items[kept++] = task;
    }
    fresh->count = kept;
}

// Gives the fresh tasks to the thread's own idle cores, newest first, and shares the rest.
static bool place(Aicpu *aicpu, Thread *thread)
{
    IndexVec *fresh = &thread->fresh;
    if (fresh->count == 0)
        return false;
    thread->busy_cycles += aicpu->schedule_cycles;
    size_t first_kept = fresh->count;
    for (size_t i = fresh->count; i-- > 0;) {
        const uint32_t task = fresh->items[i];
        CoreRange *range = &thread->ranges[task_kind(aicpu, task)];
        if (!is_pinned(aicpu, task) && range->idle.count > 0)
            post(aicpu, thread, task, range_pick(range));
        else
            fresh->items[--first_kept] = task;
    }
    share(aicpu,
          &(IndexVec){.items = fresh->items + first_kept, .count = fresh->count - first_kept});
    fresh->count = 0;
    return true;
}

static bool resolve(Aicpu *aicpu, Thread *thread)
{
    Engine *engine = aicpu->engine;
    // A fair thread does not sit on fresh tasks while others may have nothing to draw.
    const bool a_queue_is_empty = !aicpu->queued[CORE_CUBE] || !aicpu->queued[CORE_VECTOR];
    if (aicpu->fair && a_queue_is_empty && place(aicpu, thread))
        return true;
    if (queue_count(&thread->releases) == 0)
        return false;

    const uint32_t release = queue_take(&thread->releases, false);
    const size_t first_fresh = thread->fresh.count;
    if (release_has_waiters(engine, release))
        thread->busy_cycles += aicpu->resolve_cycles;
    if (tasks_release(engine, release, &thread->fresh)) {
        engine->window_edge =
            stamp_until(&engine->paths, engine->window_edge, engine->now + thread->busy_cycles,
                        blame_run(PATH_DISPATCH));
        control_cpu_offer_window(&aicpu->control, engine);
    }
    if (aicpu->affinity && !aicpu->is_parallel)
        post_at_once(aicpu, thread, first_fresh);
    return true;
}

static bool run_stage(Aicpu *aicpu, Thread *thread)
{
    switch (thread->stage) {
    case STAGE_POLL:
        return poll_core(aicpu, thread);
    case STAGE_EARLY_REFILL:
        return !aicpu->affinity && !aicpu->is_parallel && refill(aicpu, thread);
    case STAGE_RESOLVE:
        return resolve(aicpu, thread);
    case STAGE_PLACE:
        return place(aicpu, thread);
    default:
        return refill(aicpu, thread);
    }
}

static bool has_work(const Aicpu *aicpu, const Thread *thread)
{
    return thread->unread_reports > 0 || can_draw(aicpu, thread, CORE_CUBE) ||
           can_draw(aicpu, thread, CORE_VECTOR);
}

// A thread tells the others what it has posted only after a round in which it posts nothing.
static void end_round(Aicpu *aicpu, Thread *thread)
{
    if (!thread->posted_in_round) {
        aicpu->unsent -= thread->unreported_posts;
        thread->unreported_posts = 0;
        thread->asleep = !has_work(aicpu, thread);
        thread->asleep_since = aicpu->engine->now;
    }
    thread->posted_in_round = false;
}

static void next_stage(Aicpu *aicpu, Thread *thread)
{
    if (++thread->stage < STAGE_COUNT)
        return;
    thread->stage = STAGE_POLL;
    thread->poll_position = 0;
    thread->kind = thread->kind == CORE_CUBE ? CORE_VECTOR : CORE_CUBE;
    if (thread->kind == CORE_CUBE)
        end_round(aicpu, thread);
}

// Puts the thread where it would be had it gone on polling in vain.
static void wake(Aicpu *aicpu, Thread *thread)
{
    int64_t cycle = aicpu->engine->now, busy[CORE_KIND_COUNT];
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        busy[kind] = thread->ranges[kind].count - (int64_t)thread->ranges[kind].idle.count;
    const int64_t round_polls = busy[CORE_CUBE] + busy[CORE_VECTOR];
    if (round_polls > 0 && aicpu->poll_cycles > 0 && cycle > thread->asleep_since) {
        const int64_t polls = ceil_div(cycle - thread->asleep_since, aicpu->poll_cycles);
        cycle = thread->asleep_since + polls * aicpu->poll_cycles;
        int64_t made = (polls - 1) % round_polls + 1;
        if (made > busy[CORE_CUBE]) {
            made -= busy[CORE_CUBE];
            thread->kind = CORE_VECTOR;
        }
        for (; made > 0; made--)
            next_busy_core(thread);
    }
    thread->asleep = false;
    engine_schedule(aicpu->engine, cycle, EVENT_THREAD, thread->index);
}

static void wake_threads(Aicpu *aicpu)
{
    VEC_EACH (thread, &aicpu->threads)
        if (thread->asleep && has_work(aicpu, thread))
            wake(aicpu, thread);
}

void aicpu_run_thread(Aicpu *aicpu, uint32_t thread_index)
{
    Engine *engine = aicpu->engine;
    Thread *thread = &aicpu->threads.items[thread_index];
    thread->busy_cycles = 0;
    while (!thread->asleep && !run_stage(aicpu, thread))
        next_stage(aicpu, thread);
    if (thread->stage == STAGE_EARLY_REFILL || thread->stage == STAGE_REFILL)
        next_stage(aicpu, thread); // A refill is one batch.
    if (!thread->asleep)
        engine_schedule(engine, engine->now + thread->busy_cycles, EVENT_THREAD, thread_index);
    wake_threads(aicpu);
}

static Mailbox *report_to(Aicpu *aicpu, uint32_t core)
{
    Mailbox *mailbox = &aicpu->mailboxes[core];
    Thread *thread = &aicpu->threads.items[mailbox->thread];
    thread->unread_reports++;
    if (thread->asleep)
        wake(aicpu, thread);
    return mailbox;
}

void aicpu_show_start(Aicpu *aicpu, uint32_t core)
{
    report_to(aicpu, core)->shows_start = true;
}

void aicpu_show_release(Aicpu *aicpu, uint32_t release)
{
    const Engine *engine = aicpu->engine;
    Mailbox *mailbox = report_to(aicpu, engine->tasks[engine->releases.items[release].task].core);
    VEC_PUSH(&mailbox->releases, release);
}

void aicpu_open_window(Aicpu *aicpu)
{
    Engine *engine = aicpu->engine;
    const Window *window = &engine->windows.items[engine->next_window];
    aicpu->is_parallel = window->is_parallel;
    aicpu->unsent = window->end_task - window->first_task;
    VEC_EACH (thread, &aicpu->threads)
        thread->unreported_posts = 0;
    IndexVec ready = {0};
    tasks_open_window(engine, &ready);
    share(aicpu, &ready);
    VEC_FREE(&ready);
    aicpu->control.is_window_queued = false;
    control_cpu_offer_window(&aicpu->control, engine);
    wake_threads(aicpu);
}

static void add_thread(Aicpu *aicpu, int64_t thread_count)
{
    Thread thread = {.index = (uint32_t)aicpu->threads.count, .kind = CORE_CUBE, .asleep = true};
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        const int64_t cores = aicpu->engine->chip->cores[kind];
        const uint32_t first = (uint32_t)(cores * thread.index / thread_count);
        const uint32_t count = (uint32_t)(cores * (thread.index + 1) / thread_count) - first;
        thread.ranges[kind] = range_new(engine_core_index(aicpu->engine, kind, first), count);
        for (uint32_t i = 0; i < count; i++)
            aicpu->mailboxes[thread.ranges[kind].first + i].thread = thread.index;
    }
    VEC_PUSH(&aicpu->threads, thread);
}

Aicpu *aicpu_new(Engine *engine)
{
    const Chip *chip = engine->chip;
    const Scheduler scheduler = engine->program->scheduler;
    Aicpu *aicpu = MEM_NEW(Aicpu, 1);
    *aicpu = (Aicpu){
        .engine = engine,
        .affinity = scheduler == SCHED_L2_AFFINITY || scheduler == SCHED_L2_AFFINITY_FAIR,
        .fair = scheduler == SCHED_FAIR || scheduler == SCHED_L2_AFFINITY_FAIR,
        .poll_cycles = chip_ns_to_cycles(chip, chip->runtime.poll_ns),
        .complete_cycles = chip_ns_to_cycles(chip, chip->runtime.complete_ns),
        .resolve_cycles = chip_ns_to_cycles(chip, chip->runtime.resolve_ns),
        .schedule_cycles = chip_ns_to_cycles(chip, chip->runtime.schedule_ns),
        .post_cycles = chip_ns_to_cycles(chip, chip->runtime.post_ns),
        .control = control_cpu_start(engine),
        .mailboxes = MEM_NEW(Mailbox, engine->core_count),
    };
    const int64_t thread_count =
        clamp_i64(ceil_div(chip->cores[CORE_CUBE], chip->runtime.cubes_per_thread), 1,
                  chip->runtime.max_threads);
    for (int64_t i = 0; i < thread_count; i++)
        add_thread(aicpu, thread_count);
    return aicpu;
}

void aicpu_free(Aicpu *aicpu)
{
    if (!aicpu)
        return;
    VEC_EACH (thread, &aicpu->threads) {
        VEC_FREE(&thread->releases.list);
        VEC_FREE(&thread->fresh);
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
            range_free(&thread->ranges[kind]);
    }
    for (uint32_t core = 0; core < aicpu->engine->core_count; core++) {
        VEC_FREE(&aicpu->mailboxes[core].releases);
        VEC_FREE(&aicpu->mailboxes[core].pinned.list);
    }
    for (size_t window = 0; window < MAX_PARALLEL_WINDOWS; window++)
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
            VEC_FREE(&aicpu->shared[window][kind].list);
    VEC_FREE(&aicpu->threads);
    free(aicpu->mailboxes);
    free(aicpu);
}
