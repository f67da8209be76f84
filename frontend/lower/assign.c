// The static scheduler's task lists: which core runs each task, and in what order.
#include "frontend/lower/lowering.h"

#include "base/heap.h"

#include <assert.h>

// Tasks leave it in an order that respects the edges, lowest key first among those that are free.
typedef struct {
    uint32_t *first_successor, *successors, *waiting_for;
    Heap ready;
} Frontier;

static CoreKind kind_of(const Program *program, uint32_t task)
{
    return program_routine(program, &program->tasks.items[task])->core_kind;
}

static int64_t cycles_of(const Lowering *lw, uint32_t task)
{
    return lw->routine_facts.items[lw->program->tasks.items[task].routine].cycles;
}

static uint32_t least(const int64_t *values, int64_t count)
{
    uint32_t index = 0;
    for (uint32_t i = 1; i < count; i++)
        if (values[i] < values[index])
            index = i;
    return index;
}

static uint32_t iteration_of(const Lowering *lw, uint32_t task)
{
    return lw->graph->instances.items[lw->origins.items[task].instance].group;
}

// What a cube core and its vector cores have been given so far.
typedef struct {
    uint32_t steps, last_cube_instance, vector_tasks;
} CoreGroup;

// Puts the tasks of one iteration of a `group` loop on a core group. Returns their time there.
static int64_t fill_core_group(Lowering *lw, uint32_t first, uint32_t end, uint32_t index,
                               CoreGroup *group)
{
    const int64_t *cores = lw->chip->cores;
    const int64_t vector_cores =
        cores_within_reach(lw, lw->origins.items[first].instance, CORE_VECTOR);
    int64_t cycles[CORE_KIND_COUNT] = {0};
    for (uint32_t task = first; task < end; task++)
        cycles[kind_of(lw->program, task)] += cycles_of(lw, task);
    for (uint32_t task = first; task < end; task++) {
        TaskOrigin *origin = &lw->origins.items[task];
        const bool is_cube = kind_of(lw->program, task) == CORE_CUBE;
        if ((is_cube || cycles[CORE_CUBE] == 0) && origin->instance != group->last_cube_instance) {
            group->last_cube_instance = origin->instance;
            group->steps++;
        }
        origin->core_group = index;
        origin->step = group->steps;
        const int64_t vector_core =
            index * vector_cores + (is_cube ? 0 : group->vector_tasks++ % vector_cores);
        lw->program->tasks.items[task].core =
            is_cube ? index : (uint32_t)(vector_core % cores[CORE_VECTOR]);
    }
    return max_i64(cycles[CORE_CUBE], cycles[CORE_VECTOR] / vector_cores);
}

void assign_core_groups(Lowering *lw)
{
    const int64_t count = lw->chip->cores[CORE_CUBE];
    int64_t *load_cycles = MEM_NEW(int64_t, (size_t)count);
    CoreGroup *groups = MEM_NEW(CoreGroup, (size_t)count);
    for (uint32_t first = 0, end = 0; first < lw->origins.count; first = end) {
        while (end < lw->origins.count && iteration_of(lw, end) == iteration_of(lw, first))
            end++;
        if (!instance_is_grouped(lw, lw->origins.items[first].instance))
            continue;
        const uint32_t index = least(load_cycles, count);
        if (load_cycles[index] == 0)
            groups[index].last_cube_instance = NO_INDEX;
        load_cycles[index] += fill_core_group(lw, first, end, index, &groups[index]);
    }
    free(groups);
    free(load_cycles);
}

static Frontier frontier_of(const TaskPairs *edges, size_t task_count)
{
    Frontier frontier = {
        .first_successor = MEM_NEW(uint32_t, task_count + 2),
        .successors = MEM_NEW(uint32_t, edges->count),
        .waiting_for = MEM_NEW(uint32_t, task_count),
    };
    VEC_EACH (edge, edges) {
        frontier.first_successor[edge->earlier + 2]++;
        frontier.waiting_for[edge->later]++;
    }
    for (size_t i = 2; i < task_count + 2; i++)
        frontier.first_successor[i] += frontier.first_successor[i - 1];
    VEC_EACH (edge, edges)
        frontier.successors[frontier.first_successor[edge->earlier + 1]++] = edge->later;
    return frontier;
}

static void frontier_start(Frontier *frontier, size_t task_count, const int64_t *keys)
{
    for (uint32_t task = 0; task < task_count; task++)
        if (frontier->waiting_for[task] == 0)
            heap_push(&frontier->ready, keys[task], task);
}

// No successor's key stays below `floor`.
static void frontier_release(Frontier *frontier, uint32_t task, int64_t *keys, int64_t floor)
{
    for (uint32_t i = frontier->first_successor[task]; i < frontier->first_successor[task + 1];
         i++) {
        const uint32_t successor = frontier->successors[i];
        keys[successor] = max_i64(keys[successor], floor);
        if (--frontier->waiting_for[successor] == 0)
            heap_push(&frontier->ready, keys[successor], successor);
    }
}

static void frontier_free(Frontier *frontier)
{
    free(frontier->first_successor);
    free(frontier->successors);
    free(frontier->waiting_for);
    VEC_FREE(&frontier->ready);
}

// A task's place in its core group's software pipeline. Each time an instance's work comes back
// from the vector cores to the cube, the rest of it runs `depth` steps later.
static int64_t *pipeline_keys(const Lowering *lw)
{
    const Program *program = lw->program;
    int64_t *keys = MEM_NEW(int64_t, program->tasks.count);
    uint32_t *returns = MEM_NEW(uint32_t, program->tasks.count);
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        const TaskOrigin *origin = &lw->origins.items[task];
        if (origin->core_group == NO_INDEX)
            continue;
        const Task *entry = &program->tasks.items[task];
        for (uint32_t i = 0; i < entry->dep_count; i++) {
            const uint32_t earlier = program_dep(program, entry, i)->task;
            const bool comes_back =
                kind_of(program, earlier) == CORE_VECTOR && kind_of(program, task) == CORE_CUBE;
            if (lw->origins.items[earlier].instance == origin->instance)
                returns[task] = (uint32_t)max_i64(returns[task], returns[earlier] + comes_back);
        }
        const int64_t depth = lw->graph->instances.items[origin->instance].depth;
        const int64_t stage = min_i64(returns[task], UINT8_MAX);
        keys[task] = (origin->step + stage * depth) * (UINT8_MAX + 1) + stage;
    }
    free(returns);
    return keys;
}

// Fixes the order of the tasks that `group` loops have pinned, by adding edges along each core.
static void chain_pinned_tasks(const Lowering *lw, TaskPairs *edges)
{
    const Program *program = lw->program;
    const int64_t *cores = lw->chip->cores;
    int64_t *keys = pipeline_keys(lw);
    uint32_t *latest = MEM_NEW(uint32_t, (size_t)(cores[CORE_CUBE] + cores[CORE_VECTOR])); // plus 1
    Frontier frontier = frontier_of(edges, program->tasks.count);
    frontier_start(&frontier, program->tasks.count, keys);
    while (frontier.ready.count) {
        const uint32_t task = heap_pop(&frontier.ready).index,
                       core = program->tasks.items[task].core;
        if (core != NO_INDEX) {
            uint32_t *before =
                &latest[core + (kind_of(program, task) == CORE_CUBE ? 0 : cores[CORE_CUBE])];
            if (*before)
                VEC_PUSH(edges, (TaskPair){*before - 1, task});
            *before = task + 1;
        }
        frontier_release(&frontier, task, keys, 0);
    }
    frontier_free(&frontier);
    free(latest);
    free(keys);
}

// List scheduling: the task that is ready first goes to the core that is free first.
static IndexVec schedule(const Lowering *lw, const TaskPairs *edges)
{
    Program *program = lw->program;
    const int64_t *cores = lw->chip->cores;
    int64_t *ready_cycle = MEM_NEW(int64_t, program->tasks.count);
    int64_t *free_cycle[CORE_KIND_COUNT] = {MEM_NEW(int64_t, (size_t)cores[CORE_CUBE]),
                                            MEM_NEW(int64_t, (size_t)cores[CORE_VECTOR])};
    IndexVec order = {0};
    Frontier frontier = frontier_of(edges, program->tasks.count);
    frontier_start(&frontier, program->tasks.count, ready_cycle);
    while (frontier.ready.count) {
        const uint32_t task = heap_pop(&frontier.ready).index;
        const CoreKind kind = kind_of(program, task);
        uint32_t *core = &program->tasks.items[task].core;
        if (*core == NO_INDEX)
            *core = least(free_cycle[kind], cores[kind]);
        int64_t *end_cycle = &free_cycle[kind][*core];
        *end_cycle = max_i64(*end_cycle, ready_cycle[task]) + cycles_of(lw, task);
        frontier_release(&frontier, task, ready_cycle, *end_cycle);
        VEC_PUSH(&order, task);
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

void assign_cores(Lowering *lw)
{
    Program *program = lw->program;
    if (program->scheduler != SCHED_STATIC)
        return;
    TaskPairs *edges = &lw->ordering_only;
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        const Task *entry = &program->tasks.items[task];
        for (uint32_t i = 0; i < entry->dep_count; i++)
            VEC_PUSH(edges, (TaskPair){program_dep(program, entry, i)->task, task});
    }
    chain_pinned_tasks(lw, edges);
    IndexVec order = schedule(lw, edges);
    reorder_tasks(program, &order);
    VEC_FREE(&order);
}
