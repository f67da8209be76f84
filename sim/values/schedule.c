#include "sim/values/schedule.h"

#include "base/heap.h"
#include "base/threads.h"
#include "isa/analysis/conflicts.h"
#include "isa/fused.h"

#include <assert.h>
#include <pthread.h>

enum { TASKS_PER_PROGRESS_REPORT = 16 };

typedef struct {
    uint32_t later, next; // These are a position, and the next edge of the same earlier task.
} Edge;

// Each position in the order has one.
typedef struct {
    uint32_t first_edge, awaited;
    bool ended;
} TaskState;

typedef struct {
    const Program *program;
    const uint32_t *order;
    uint32_t *position; // Each task has one. The parts of a fused task have that of the first.
    TaskBody *body;
    WindowHook *opening;
    void *context;
    const Diag *diag;
    VEC(Edge) edges;

    pthread_mutex_t lock; // It guards the rest.
    pthread_cond_t changed;
    TaskState *tasks;
    Heap ready;
    uint32_t ended_count, oldest_unended;
} Schedule;

static void add_edge(Schedule *schedule, uint32_t earlier_task, uint32_t later_task)
{
    TaskState *earlier = &schedule->tasks[schedule->position[earlier_task]];
    const uint32_t later = schedule->position[later_task];
    assert(earlier->first_edge == NO_INDEX || schedule->edges.items);
    if (earlier->first_edge != NO_INDEX &&
        schedule->edges.items[earlier->first_edge].later == later)
        return;
    VEC_PUSH(&schedule->edges, (Edge){later, earlier->first_edge});
    earlier->first_edge = (uint32_t)schedule->edges.count - 1;
    schedule->tasks[later].awaited++;
}

static bool order_commuting_stores(void *context, const Conflict *conflict)
{
    Schedule *schedule = context;
    if (accesses_commute(conflict->earlier.kind, conflict->later.kind) &&
        schedule->position[conflict->earlier.task] != schedule->position[conflict->later.task])
        add_edge(schedule, conflict->earlier.task, conflict->later.task);
    return true;
}

static bool has_commuting_stores(const Program *program)
{
    VEC_EACH (routine, &program->routines)
        for (uint32_t i = 0; i < routine->instr_count; i++)
            if (routine->instrs[i].atomic_add || (routine->instrs[i].op == OP_INDEXED_MOVE &&
                                                  routine->instrs[i].dst.space == SPACE_GM))
                return true;
    return false;
}

static void link_tasks(Schedule *schedule)
{
    const Program *program = schedule->program;
    const uint32_t count = (uint32_t)program->tasks.count;
    for (uint32_t position = 0; position < count; position++) {
        schedule->position[schedule->order[position]] = position;
        schedule->tasks[position].first_edge = NO_INDEX;
    }
    VEC_EACH (fused, &program->fused)
        for (uint32_t part = fused->first_task; part < fused_end_task(fused); part++)
            schedule->position[part] = schedule->position[fused->first_task];
    for (uint32_t index = 0; index < count; index++) {
        const Task *task = &program->tasks.items[index];
        for (uint32_t i = 0; i < task->dep_count; i++)
            add_edge(schedule, program_dep(program, task, i)->task, index);
    }
    // The verifier has seen to the order of reads and adds, so no batch need be listed.
    if (has_commuting_stores(program))
        program_find_conflicts(program, schedule->order, order_commuting_stores, accept_any_proxy,
                               schedule);
    for (uint32_t position = 0; position < count; position++)
        if (schedule->tasks[position].awaited == 0)
            heap_push(&schedule->ready, position, position);
}

static uint32_t window_at(const Schedule *schedule, uint32_t position)
{
    return schedule->program->tasks.items[schedule->order[position]].window;
}

// Windows never decrease along the order, so only the first ready task need be looked at.
static bool can_start(const Schedule *schedule)
{
    return schedule->ready.count > 0 && window_at(schedule, schedule->ready.items[0].index) ==
                                            window_at(schedule, schedule->oldest_unended);
}

static void report_progress(const Diag *diag, size_t done, size_t total)
{
    if (done % TASKS_PER_PROGRESS_REPORT == 0 || done == total)
        diag_progress(diag, "values", done, total);
}

static void end_task(Schedule *schedule, uint32_t position)
{
    const size_t count = schedule->program->tasks.count;
    schedule->tasks[position].ended = true;
    while (schedule->oldest_unended < count && schedule->tasks[schedule->oldest_unended].ended)
        schedule->oldest_unended++;
    if (schedule->oldest_unended < count &&
        window_at(schedule, schedule->oldest_unended) != window_at(schedule, position))
        schedule->opening(schedule->context, window_at(schedule, schedule->oldest_unended));
    for (uint32_t at = schedule->tasks[position].first_edge; at != NO_INDEX;) {
        const Edge edge = schedule->edges.items[at];
        if (--schedule->tasks[edge.later].awaited == 0)
            heap_push(&schedule->ready, edge.later, edge.later);
        at = edge.next;
    }
    report_progress(schedule->diag, ++schedule->ended_count, count);
}

// Each worker that finds work, or the end, wakes one more.
static void work(void *context, size_t index, int32_t worker)
{
    (void)index;
    Schedule *schedule = context;
    pthread_mutex_lock(&schedule->lock);
    while (schedule->ended_count < schedule->program->tasks.count) {
        if (!can_start(schedule)) {
            pthread_cond_wait(&schedule->changed, &schedule->lock);
            continue;
        }
        const uint32_t position = heap_pop(&schedule->ready).index;
        if (can_start(schedule))
            pthread_cond_signal(&schedule->changed);
        pthread_mutex_unlock(&schedule->lock);
        schedule->body(schedule->context, position, worker);
        pthread_mutex_lock(&schedule->lock);
        end_task(schedule, position);
    }
    pthread_cond_signal(&schedule->changed);
    pthread_mutex_unlock(&schedule->lock);
}

void schedule_tasks(const Program *program, const uint32_t *order, int32_t workers, TaskBody *body,
                    WindowHook *opening, void *context, const Diag *diag)
{
    const size_t count = program->tasks.count;
    if (count > 0)
        opening(context, program->tasks.items[order[0]].window);
    if (workers == 1) {
        for (uint32_t position = 0; position < count; position++) {
            const uint32_t window = program->tasks.items[order[position]].window;
            if (position > 0 && window != program->tasks.items[order[position - 1]].window)
                opening(context, window);
            body(context, position, 0);
            report_progress(diag, position + 1, count);
        }
        return;
    }
    Schedule schedule = {
        .program = program,
        .order = order,
        .position = MEM_NEW(uint32_t, count),
        .body = body,
        .opening = opening,
        .context = context,
        .diag = diag,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .tasks = MEM_NEW(TaskState, count),
    };
    link_tasks(&schedule);
    parallel_for(workers, (size_t)workers, work, &schedule);
    pthread_cond_destroy(&schedule.changed);
    pthread_mutex_destroy(&schedule.lock);
    VEC_FREE(&schedule.edges);
    VEC_FREE(&schedule.ready);
    free(schedule.tasks);
    free(schedule.position);
}
