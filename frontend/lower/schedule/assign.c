#include "frontend/lower/schedule/assign.h"

#include "base/heap.h"
#include "frontend/lower/schedule/cores.h"

#include <assert.h>

enum { MAX_DRAINS = (1 << 23) - 1 }; // With a turn and a stage, this fills a key.

// Tasks leave the frontier window by window, in an order that respects the edges, and lowest key
// first among those that are free. No edge leads out of a window.
typedef struct {
    uint32_t *first_successor, *successors, *waiting_for;
    uint32_t window_end; // The tasks from this one on lie in windows that have not opened.
    Heap ready;
    const TaskTable *table;
} Frontier;

static Frontier frontier_of(const TaskTable *table, const TaskPairs *edges)
{
    const size_t task_count = table->tasks.count;
    Frontier frontier = {
        .table = table,
        .first_successor = MEM_NEW(uint32_t, task_count + 2),
        .successors = MEM_NEW(uint32_t, edges->count),
        .waiting_for = MEM_NEW(uint32_t, task_count),
    };
    VEC_EACH (edge, edges) {
        frontier.first_successor[edge->earlier + 2]++;
        frontier.waiting_for[edge->later]++;
    }
    for (uint32_t task = 0; task < task_count; task++)
        frontier.waiting_for[task] += facts_of(table, task)->keeps_order;
    for (size_t i = 2; i < task_count + 2; i++)
        frontier.first_successor[i] += frontier.first_successor[i - 1];
    VEC_EACH (edge, edges)
        frontier.successors[frontier.first_successor[edge->earlier + 1]++] = edge->later;
    return frontier;
}

// Lets in the tasks of the next window. It returns false if there is none.
static bool frontier_open_window(Frontier *frontier, const Program *program, const int64_t *keys)
{
    const Task *tasks = program->tasks.items;
    const uint32_t first = frontier->window_end;
    uint32_t task = first;
    for (; task < program->tasks.count && tasks[task].window == tasks[first].window; task++)
        if (frontier->waiting_for[task] == 0)
            heap_push(&frontier->ready, keys[task], task);
    frontier->window_end = task;
    return task > first;
}

static void frontier_unblock(Frontier *frontier, uint32_t task, int64_t *keys, int64_t floor)
{
    keys[task] = max_i64(keys[task], floor);
    if (--frontier->waiting_for[task] == 0)
        heap_push(&frontier->ready, keys[task], task);
}

// No successor's key stays below `floor`. A task that keeps its order need not wait for the one
// before to end, but only to be taken.
static void frontier_release(Frontier *frontier, uint32_t task, int64_t *keys, int64_t floor)
{
    for (uint32_t i = frontier->first_successor[task]; i < frontier->first_successor[task + 1]; i++)
        frontier_unblock(frontier, frontier->successors[i], keys, floor);
    if (task + 1 < frontier->table->tasks.count && facts_of(frontier->table, task + 1)->keeps_order)
        frontier_unblock(frontier, task + 1, keys, keys[task]);
}

static void frontier_free(Frontier *frontier)
{
    free(frontier->first_successor);
    free(frontier->successors);
    free(frontier->waiting_for);
    VEC_FREE(&frontier->ready);
}

// Finds each task's place in its core set's software pipeline. Each time an instance's work comes
// back from the vector cores to the cube, the rest of it runs `depth` turns later. A key
// orders tasks by the drains before them, then by that turn, and then by stage.
static int64_t *pipeline_keys(const TaskTable *table, const Pin *pins, const Program *program)
{
    int64_t *keys = MEM_NEW(int64_t, program->tasks.count);
    uint32_t *returns = MEM_NEW(uint32_t, program->tasks.count);
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        if (pins[task].core_set == NO_INDEX)
            continue;
        const Task *entry = &program->tasks.items[task];
        for (uint32_t i = 0; i < entry->dep_count; i++) {
            const uint32_t earlier = program_dep(program, entry, i)->task;
            const bool comes_back = core_kind_of(program, earlier) == CORE_VECTOR &&
                                    core_kind_of(program, task) == CORE_CUBE;
            if (facts_of(table, earlier)->instance == facts_of(table, task)->instance)
                returns[task] = (uint32_t)max_i64(returns[task], returns[earlier] + comes_back);
        }
        const Instance *instance = instance_of_task(table, task);
        const int64_t stage = min_i64(returns[task], UINT8_MAX);
        const int64_t drains = min_i64(instance->drains, MAX_DRAINS);
        const int64_t turn = (drains << 32) + pins[task].turn + stage * instance->depth;
        keys[task] = turn * (UINT8_MAX + 1) + stage;
    }
    free(returns);
    return keys;
}

// Fixes the order of the tasks that `group` loops have pinned, by adding edges along each core.
static void chain_pinned_tasks(const TaskTable *table, const Pin *pins, const Program *program,
                               TaskPairs *edges)
{
    const int64_t *cores = program->chip.cores;
    int64_t *keys = pipeline_keys(table, pins, program);
    // Each core names its latest task, plus 1.
    uint32_t *latest = MEM_NEW(uint32_t, (size_t)(cores[CORE_CUBE] + cores[CORE_VECTOR]));
    Frontier frontier = frontier_of(table, edges);
    while (frontier.ready.count || frontier_open_window(&frontier, program, keys)) {
        const uint32_t task = heap_pop(&frontier.ready).index,
                       core = program->tasks.items[task].core;
        if (core != NO_INDEX) {
            uint32_t *before =
                &latest[core + (core_kind_of(program, task) == CORE_CUBE ? 0 : cores[CORE_CUBE])];
            if (*before &&
                program->tasks.items[*before - 1].window == program->tasks.items[task].window)
                VEC_PUSH(edges, (TaskPair){*before - 1, task});
            *before = task + 1;
        }
        frontier_release(&frontier, task, keys, 0);
    }
    frontier_free(&frontier);
    free(latest);
    free(keys);
}

// The task that is ready first goes to the core that is free first.
static IndexVec list_schedule(const TaskTable *table, const TaskPairs *edges, Program *program)
{
    const int64_t *cores = program->chip.cores;
    int64_t *ready_cycle = MEM_NEW(int64_t, program->tasks.count);
    int64_t *free_cycle[CORE_KIND_COUNT] = {MEM_NEW(int64_t, (size_t)cores[CORE_CUBE]),
                                            MEM_NEW(int64_t, (size_t)cores[CORE_VECTOR])};
    IndexVec order = {0};
    Frontier frontier = frontier_of(table, edges);
    while (frontier_open_window(&frontier, program, ready_cycle)) {
        // Every core is idle when a window opens, so its cycles count from 0.
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
            memset(free_cycle[kind], 0, (size_t)cores[kind] * sizeof(int64_t));
        while (frontier.ready.count) {
            const uint32_t task = heap_pop(&frontier.ready).index;
            const CoreKind kind = core_kind_of(program, task);
            uint32_t *core = &program->tasks.items[task].core;
            if (*core == NO_INDEX)
                *core = facts_of(table, task)->core;
            if (*core == NO_INDEX)
                *core = least_busy(free_cycle[kind], cores[kind]);
            int64_t *end_cycle = &free_cycle[kind][*core];
            *end_cycle = max_i64(*end_cycle, ready_cycle[task]) + facts_of(table, task)->cycles;
            frontier_release(&frontier, task, ready_cycle, *end_cycle);
            VEC_PUSH(&order, task);
        }
    }
    frontier_free(&frontier);
    free(free_cycle[CORE_CUBE]);
    free(free_cycle[CORE_VECTOR]);
    free(ready_cycle);
    return order;
}

static void reorder_tasks(Program *program, const IndexVec *order)
{
    assert(order->count == program->tasks.count);
    Task *tasks = MEM_NEW(Task, order->count);
    uint32_t *renumbered = MEM_NEW(uint32_t, order->count);
    for (uint32_t i = 0; i < order->count; i++) {
        tasks[i] = program->tasks.items[order->items[i]];
        renumbered[order->items[i]] = i;
    }
    VEC_EACH (dep, &program->deps)
        dep->task = renumbered[dep->task];
    free(program->tasks.items);
    program->tasks.items = tasks;
    program->tasks.capacity = order->count;
    free(renumbered);
}

void assign_cores(const TaskTable *table, const Pin *pins, const TaskPairs *atomic_order,
                  Program *program)
{
    TaskPairs edges = {0};
    VEC_EACH (pair, atomic_order)
        VEC_PUSH(&edges, *pair);
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        Task *entry = &program->tasks.items[task];
        entry->core = pins[task].core;
        for (uint32_t i = 0; i < entry->dep_count; i++)
            VEC_PUSH(&edges, (TaskPair){program_dep(program, entry, i)->task, task});
    }
    chain_pinned_tasks(table, pins, program, &edges);
    IndexVec order = list_schedule(table, &edges, program);
    reorder_tasks(program, &order);
    VEC_FREE(&order);
    VEC_FREE(&edges);
}
