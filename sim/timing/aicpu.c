#include "sim/timing/aicpu.h"

#include "isa/cost/cost.h"
#include "sim/timing/issue.h"
#include "sim/timing/tasks.h"

enum { CORE_SLOTS = 2 }; // A core holds a running task and a pending one.

// A thread's round has these stages. Each does one thing at a time, for as long as it finds any.
typedef enum {
    STAGE_POLL,
    STAGE_EARLY_REFILL,
    STAGE_RESOLVE,
    STAGE_PLACE,
    STAGE_REFILL,
    STAGE_COUNT
} Stage;

// A stage returns this in place of its cost once it has nothing left to do.
enum { STAGE_OVER = -1 };

typedef struct {
    IndexVec list;
    size_t head;
} IndexQueue;

// A mailbox is a core as its thread knows it.
typedef struct {
    uint32_t thread;
    uint32_t held;     // So many slots are in use.
    IndexVec reports;  // Its status register shows these releases.
    IndexQueue pinned; // These ready tasks may run nowhere else.
} Mailbox;

// A range holds a thread's cores of one kind.
typedef struct {
    uint32_t first, count;
    uint32_t idle, full;
    uint32_t next_pending; // The round robin goes on here.
} CoreRange;

typedef struct {
    uint32_t index;
    CoreRange ranges[CORE_KIND_COUNT];
    Stage stage;
    uint32_t poll_position; // It counts among its cores, cube cores first.
    uint32_t unread_reports, pinned_tasks;
    IndexQueue releases; // It has read these, and has yet to resolve them.
    IndexVec fresh;      // It made these ready, and has yet to place them.
    bool drew_batch;     // It has drawn from the shared queues in this window.
    bool drawing;

    // A thread with nothing to find makes no events. Its polls are made up for when it wakes.
    bool asleep;
    int64_t asleep_since;
} Thread;

struct Aicpu {
    Engine *engine;
    bool affinity, fair;
    int64_t poll_cycles, complete_cycles, resolve_cycles, schedule_cycles;
    int64_t stitched_cycle; // The control CPU has finished the latest window by then.
    VEC(Thread) threads;
    Mailbox *mailboxes; // Each core has one.
    IndexQueue shared[CORE_KIND_COUNT];
    // They count the open window's tasks.
    uint32_t unsent[CORE_KIND_COUNT], unready[CORE_KIND_COUNT];
    uint32_t idle[CORE_KIND_COUNT];
};

static bool queue_is_empty(const IndexQueue *queue)
{
    return queue->head == queue->list.count;
}

static uint32_t queue_take(IndexQueue *queue, bool newest)
{
    const uint32_t index = newest ? VEC_POP(&queue->list) : queue->list.items[queue->head++];
    if (queue_is_empty(queue))
        queue->head = queue->list.count = 0;
    return index;
}

static CoreKind task_kind(const Aicpu *aicpu, uint32_t task)
{
    return task_routine(aicpu->engine, task)->core_kind;
}

static uint32_t pinned_core(const Aicpu *aicpu, uint32_t task)
{
    const uint32_t index = aicpu->engine->program->tasks.items[task].core;
    return index == NO_INDEX ? NO_INDEX
                             : engine_core_index(aicpu->engine, task_kind(aicpu, task), index);
}

static uint32_t thread_core_count(const Thread *thread)
{
    return thread->ranges[CORE_CUBE].count + thread->ranges[CORE_VECTOR].count;
}

static uint32_t thread_core(const Thread *thread, uint32_t position)
{
    const CoreRange *cubes = &thread->ranges[CORE_CUBE];
    return position < cubes->count ? cubes->first + position
                                   : thread->ranges[CORE_VECTOR].first + position - cubes->count;
}

static void hold_slots(Aicpu *aicpu, uint32_t core, uint32_t held)
{
    Mailbox *mailbox = &aicpu->mailboxes[core];
    const CoreKind kind = aicpu->engine->cores[core].result->kind;
    CoreRange *range = &aicpu->threads.items[mailbox->thread].ranges[kind];
    aicpu->idle[kind] -= range->idle;
    range->idle -= mailbox->held == 0;
    range->full -= mailbox->held == CORE_SLOTS;
    mailbox->held = held;
    range->idle += held == 0;
    range->full += held == CORE_SLOTS;
    aicpu->idle[kind] += range->idle;
}

// The control CPU builds windows one after another, while earlier ones run.
static void stitch_next_window(Aicpu *aicpu, int64_t cycle)
{
    Engine *engine = aicpu->engine;
    const Chip *chip = engine->chip;
    if (engine->window == engine->windows.count)
        return;
    const int64_t instances = engine->windows.items[engine->window].instances;
    // The control CPU otherwise builds a window while the last one runs.
    if (engine->windows.items[engine->window].follows_read_back)
        aicpu->stitched_cycle = max_i64(aicpu->stitched_cycle, cycle) +
                                chip_ns_to_cycles(chip, chip->runtime.read_back_ns);
    aicpu->stitched_cycle += chip_ns_to_cycles(chip, chip->runtime.stitch_ns) +
                             instances * chip_ns_to_cycles(chip, chip->runtime.submit_ns);
    tasks_queue_window(engine, max_i64(cycle, aicpu->stitched_cycle), PATH_STITCH);
}

static bool others_have_idle(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    return aicpu->idle[kind] > thread->ranges[kind].idle;
}

static bool may_place_in_pending(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    return aicpu->affinity && !(aicpu->fair && others_have_idle(aicpu, thread, kind));
}

static bool may_draw_into_pending(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    // Affinity sends a task at once when it becomes ready, so it keeps slots for those to come.
    if (aicpu->affinity && aicpu->engine->chip->runtime.affinity_keeps_slots &&
        aicpu->unready[kind] > 0)
        return false;
    const bool few_left = aicpu->unsent[kind] <= aicpu->engine->chip->cores[kind];
    return !((aicpu->fair || few_left) && others_have_idle(aicpu, thread, kind));
}

static bool has_room(const Thread *thread, CoreKind kind, bool pending_too)
{
    const CoreRange *range = &thread->ranges[kind];
    return range->idle > 0 || (pending_too && range->full < range->count);
}

static bool can_draw(const Aicpu *aicpu, const Thread *thread, CoreKind kind)
{
    return !queue_is_empty(&aicpu->shared[kind]) &&
           has_room(thread, kind, may_draw_into_pending(aicpu, thread, kind));
}

// Returns the first idle core, or else the next pending slot in turn. There must be one.
static uint32_t pick_core(const Aicpu *aicpu, CoreRange *range)
{
    const Mailbox *mailboxes = aicpu->mailboxes + range->first;
    uint32_t at = range->idle > 0 ? 0 : range->next_pending;
    while (mailboxes[at].held != (range->idle > 0 ? 0 : 1))
        at = (at + 1) % range->count;
    if (range->idle == 0)
        range->next_pending = (at + 1) % range->count;
    return range->first + at;
}

// Returns a core of the thread's that has both a free slot and a task pinned to it, or NO_INDEX.
static uint32_t find_pinned(const Aicpu *aicpu, const Thread *thread)
{
    for (uint32_t i = 0; thread->pinned_tasks > 0 && i < thread_core_count(thread); i++) {
        const Mailbox *mailbox = &aicpu->mailboxes[thread_core(thread, i)];
        if (mailbox->held < CORE_SLOTS && !queue_is_empty(&mailbox->pinned))
            return thread_core(thread, i);
    }
    return NO_INDEX;
}

static int64_t dispatch(Aicpu *aicpu, uint32_t task, uint32_t core)
{
    Engine *engine = aicpu->engine;
    hold_slots(aicpu, core, aicpu->mailboxes[core].held + 1);
    aicpu->unsent[task_kind(aicpu, task)]--;
    engine->tasks[task].dispatch_cycle = engine->now + aicpu->schedule_cycles;
    core_assign(engine, &engine->cores[core], task);
    core_advance(engine, &engine->cores[core]);
    return aicpu->schedule_cycles;
}

static void share(Aicpu *aicpu, IndexVec *ready)
{
    VEC_EACH (task, ready) {
        const uint32_t core = pinned_core(aicpu, *task);
        IndexQueue *queue = &aicpu->shared[task_kind(aicpu, *task)];
        aicpu->unready[task_kind(aicpu, *task)]--;
        if (core != NO_INDEX) {
            queue = &aicpu->mailboxes[core].pinned;
            aicpu->threads.items[aicpu->mailboxes[core].thread].pinned_tasks++;
        }
        VEC_PUSH(&queue->list, *task);
    }
    ready->count = 0;
}

// Moves past the thread's next busy core and returns it, or NO_INDEX at the end of the round.
static uint32_t next_busy_core(const Aicpu *aicpu, Thread *thread)
{
    while (thread->poll_position < thread_core_count(thread)) {
        const uint32_t core = thread_core(thread, thread->poll_position++);
        if (aicpu->mailboxes[core].held > 0)
            return core;
    }
    return NO_INDEX;
}

static int64_t poll_core(Aicpu *aicpu, Thread *thread)
{
    const uint32_t core = next_busy_core(aicpu, thread);
    if (core == NO_INDEX)
        return STAGE_OVER;
    Mailbox *mailbox = &aicpu->mailboxes[core];
    int64_t cycles = aicpu->poll_cycles;
    VEC_EACH (release, &mailbox->reports) {
        VEC_PUSH(&thread->releases.list, *release);
        thread->unread_reports--;
        if (release_is_end(aicpu->engine, *release)) {
            hold_slots(aicpu, core, mailbox->held - 1);
            cycles += aicpu->complete_cycles;
        }
    }
    mailbox->reports.count = 0;
    return cycles;
}

static int64_t refill(Aicpu *aicpu, Thread *thread)
{
    const uint32_t core = find_pinned(aicpu, thread);
    if (core != NO_INDEX) {
        thread->pinned_tasks--;
        return dispatch(aicpu, queue_take(&aicpu->mailboxes[core].pinned, false), core);
    }
    // An idle core of either kind comes before any pending slot.
    const bool vector_first =
        thread->ranges[CORE_CUBE].idle == 0 && thread->ranges[CORE_VECTOR].idle > 0;
    for (uint32_t i = 0; i < CORE_KIND_COUNT; i++) {
        const CoreKind kind = (i + vector_first) % CORE_KIND_COUNT;
        if (can_draw(aicpu, thread, kind)) {
            const bool newest = aicpu->affinity && thread->drew_batch;
            thread->drawing = true;
            return dispatch(aicpu, queue_take(&aicpu->shared[kind], newest),
                            pick_core(aicpu, &thread->ranges[kind]));
        }
    }
    thread->drew_batch |= thread->drawing;
    thread->drawing = false;
    return STAGE_OVER;
}

// Sends the newest task that it can to one of the thread's own cores, or else shares them all.
static int64_t place(Aicpu *aicpu, Thread *thread)
{
    bool room[CORE_KIND_COUNT];
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        room[kind] = has_room(thread, kind, may_place_in_pending(aicpu, thread, kind));
    IndexVec *fresh = &thread->fresh;
    for (size_t i = fresh->count; i-- > 0;) {
        const uint32_t task = fresh->items[i];
        const CoreKind kind = task_kind(aicpu, task);
        if (room[kind] && pinned_core(aicpu, task) == NO_INDEX) {
            aicpu->unready[kind]--;
            memmove(fresh->items + i, fresh->items + i + 1, (--fresh->count - i) * sizeof task);
            return dispatch(aicpu, task, pick_core(aicpu, &thread->ranges[kind]));
        }
    }
    share(aicpu, fresh);
    return STAGE_OVER;
}

static int64_t resolve(Aicpu *aicpu, Thread *thread)
{
    Engine *engine = aicpu->engine;
    const int64_t placing = aicpu->affinity ? place(aicpu, thread) : STAGE_OVER;
    if (placing != STAGE_OVER || queue_is_empty(&thread->releases))
        return placing;
    const uint32_t release = queue_take(&thread->releases, false);
    const int64_t cycles = release_has_waiters(engine, release) ? aicpu->resolve_cycles : 0;
    if (tasks_release(engine, release, &thread->fresh)) {
        engine->window_edge = stamp_until(&engine->paths, engine->window_edge, engine->now + cycles,
                                          blame_run(PATH_DISPATCH));
        stitch_next_window(aicpu, engine->window_edge.cycle);
    }
    return cycles;
}

static int64_t run_stage(Aicpu *aicpu, Thread *thread)
{
    switch (thread->stage) {
    case STAGE_POLL:
        return poll_core(aicpu, thread);
    case STAGE_EARLY_REFILL:
        return aicpu->affinity ? STAGE_OVER : refill(aicpu, thread);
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
           can_draw(aicpu, thread, CORE_VECTOR) || find_pinned(aicpu, thread) != NO_INDEX;
}

// Puts the thread where it would be had it gone on polling in vain.
static void wake(Aicpu *aicpu, Thread *thread)
{
    int64_t cycle = aicpu->engine->now;
    const int64_t busy = thread_core_count(thread) - thread->ranges[CORE_CUBE].idle -
                         thread->ranges[CORE_VECTOR].idle;
    if (busy > 0 && aicpu->poll_cycles > 0 && cycle > thread->asleep_since) {
        const int64_t polls = ceil_div(cycle - thread->asleep_since, aicpu->poll_cycles);
        cycle = thread->asleep_since + polls * aicpu->poll_cycles;
        for (int64_t i = 0; i <= (polls - 1) % busy; i++)
            next_busy_core(aicpu, thread);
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
    int64_t cycles = STAGE_OVER;
    while (!thread->asleep && (cycles = run_stage(aicpu, thread)) == STAGE_OVER) {
        if (++thread->stage == STAGE_COUNT) {
            thread->stage = STAGE_POLL;
            thread->poll_position = 0;
            thread->asleep = !has_work(aicpu, thread);
            thread->asleep_since = engine->now;
        }
    }
    if (!thread->asleep)
        engine_schedule(engine, engine->now + cycles, EVENT_THREAD, thread_index);
    wake_threads(aicpu);
}

void aicpu_show_release(Aicpu *aicpu, uint32_t release)
{
    const Engine *engine = aicpu->engine;
    Mailbox *mailbox = &aicpu->mailboxes[engine->tasks[engine->releases.items[release].task].core];
    VEC_PUSH(&mailbox->reports, release);
    aicpu->threads.items[mailbox->thread].unread_reports++;
    wake_threads(aicpu);
}

void aicpu_open_window(Aicpu *aicpu)
{
    const Window *window = &aicpu->engine->windows.items[aicpu->engine->window];
    for (uint32_t task = window->first_task; task < window->end_task; task++)
        aicpu->unsent[task_kind(aicpu, task)]++;
    memcpy(aicpu->unready, aicpu->unsent, sizeof aicpu->unready);
    VEC_EACH (thread, &aicpu->threads)
        thread->drew_batch = false;
    IndexVec ready = {0};
    tasks_open_window(aicpu->engine, &ready);
    share(aicpu, &ready);
    VEC_FREE(&ready);
    wake_threads(aicpu);
}

static void add_thread(Aicpu *aicpu, int64_t thread_count)
{
    Thread thread = {.index = (uint32_t)aicpu->threads.count, .asleep = true};
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        const int64_t cores = aicpu->engine->chip->cores[kind];
        const uint32_t first = (uint32_t)(cores * thread.index / thread_count);
        const uint32_t count = (uint32_t)(cores * (thread.index + 1) / thread_count) - first;
        const CoreRange range = {
            .first = engine_core_index(aicpu->engine, kind, first), .count = count, .idle = count};
        for (uint32_t i = 0; i < count; i++)
            aicpu->mailboxes[range.first + i].thread = thread.index;
        thread.ranges[kind] = range;
        aicpu->idle[kind] += count;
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
        .stitched_cycle = chip_start_cycles(chip, 1, 0),
        .mailboxes = MEM_NEW(Mailbox, engine->core_count),
    };
    const int64_t thread_count =
        clamp_i64(ceil_div(chip->cores[CORE_CUBE], chip->runtime.cubes_per_thread), 1,
                  chip->runtime.max_threads);
    for (int64_t i = 0; i < thread_count; i++)
        add_thread(aicpu, thread_count);

    const int64_t launch_cycle = aicpu->stitched_cycle;
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_launch(engine, &engine->cores[core], launch_cycle);
    engine->window_edge =
        stamp_until(&engine->paths, (Stamp){0}, launch_cycle, blame_run(PATH_LAUNCH));
    stitch_next_window(aicpu, launch_cycle);
    return aicpu;
}

void aicpu_free(Aicpu *aicpu)
{
    if (!aicpu)
        return;
    VEC_EACH (thread, &aicpu->threads) {
        VEC_FREE(&thread->releases.list);
        VEC_FREE(&thread->fresh);
    }
    for (uint32_t core = 0; core < aicpu->engine->core_count; core++) {
        VEC_FREE(&aicpu->mailboxes[core].reports);
        VEC_FREE(&aicpu->mailboxes[core].pinned.list);
    }
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        VEC_FREE(&aicpu->shared[kind].list);
    VEC_FREE(&aicpu->threads);
    free(aicpu->mailboxes);
    free(aicpu);
}
