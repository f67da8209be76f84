// This file sorts tasks topologically, and explains the cycle when there is one.
#include "base/heap.h"
#include "isa/analysis/order.h"

#include <inttypes.h>

enum { CYCLE_TASKS_SHOWN = 8 };

// One task waits for another because of its dependencies, and then its place on its core.
typedef struct {
    const Program *program;
    uint32_t *before_on_core; // It is NO_INDEX for a core's first task.
    uint32_t *unmet;          // It counts each task's waits that are still open.
} Waits;

static uint32_t wait_count(const Waits *waits, uint32_t task)
{
    return waits->program->tasks.items[task].dep_count + (waits->before_on_core[task] != NO_INDEX);
}

static uint32_t awaited(const Waits *waits, uint32_t task, uint32_t wait)
{
    const Task *waiter = &waits->program->tasks.items[task];
    return wait < waiter->dep_count ? program_dep(waits->program, waiter, wait)->task
                                    : waits->before_on_core[task];
}

static uint32_t *find_tasks_before_on_core(const Program *program)
{
    uint32_t *before = MEM_NEW(uint32_t, program->tasks.count);
    Map last_on_core = {0};
    for (uint32_t i = 0; i < program->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        const uint32_t core[] = {program_routine(program, task)->core_kind, task->core};
        uint32_t *last = map_entry(&last_on_core, core, sizeof core);
        before[i] = program->scheduler == SCHED_STATIC ? *last : NO_INDEX;
        *last = i;
    }
    map_free(&last_on_core);
    return before;
}

// Follows Kahn's method, always taking the lowest ready task. Returns how many it could order.
static size_t sort_tasks(Waits *waits, uint32_t *order)
{
    const size_t count = waits->program->tasks.count;
    IndexVec *waiters = MEM_NEW(IndexVec, count);
    Heap ready = {0};
    for (uint32_t task = 0; task < count; task++) {
        waits->unmet[task] = wait_count(waits, task);
        for (uint32_t wait = 0; wait < waits->unmet[task]; wait++) {
            IndexVec *list = &waiters[awaited(waits, task, wait)];
            VEC_PUSH(list, task);
        }
        if (!waits->unmet[task])
            heap_push(&ready, 0, task);
    }
    size_t ordered = 0;
    while (ready.count) {
        const uint32_t task = order[ordered++] = heap_pop(&ready).index;
        VEC_EACH (waiter, &waiters[task])
            if (--waits->unmet[*waiter] == 0)
                heap_push(&ready, 0, *waiter);
    }
    for (size_t task = 0; task < count; task++)
        VEC_FREE(&waiters[task]);
    free(waiters);
    VEC_FREE(&ready);
    return ordered;
}

// Every task that was left over waits for another such.
static uint32_t first_open_wait(const Waits *waits, uint32_t task)
{
    uint32_t wait = 0;
    while (!waits->unmet[awaited(waits, task, wait)])
        wait++;
    return wait;
}

static uint32_t lowest_task_on_a_cycle(const Waits *waits)
{
    bool *seen = MEM_NEW(bool, waits->program->tasks.count);
    uint32_t task = 0;
    while (!waits->unmet[task])
        task++;
    for (; !seen[task]; task = awaited(waits, task, first_open_wait(waits, task)))
        seen[task] = true;
    uint32_t lowest = task;
    for (; seen[task]; task = awaited(waits, task, first_open_wait(waits, task))) {
        seen[task] = false;
        lowest = task < lowest ? task : lowest;
    }
    free(seen);
    return lowest;
}

static Site task_site(const Program *program, uint32_t task)
{
    return program_site_at(program, program->tasks.items[task].site);
}

static void report_cycle(const Waits *waits, Diag *diag)
{
    const Program *program = waits->program;
    const uint32_t first = lowest_task_on_a_cycle(waits);
    diag_fault(diag, task_site(program, first), "deadlock",
               "tasks wait for each other in a cycle:");
    uint32_t task = first, length = 0;
    do {
        const uint32_t wait = first_open_wait(waits, task), next = awaited(waits, task, wait);
        if (length++ < CYCLE_TASKS_SHOWN)
            diag_append(diag, "\n  %s: %s %s t%" PRIu32,
                        site_citation(task_site(program, task)).text,
                        program_task_text(program, task).text,
                        wait < program->tasks.items[task].dep_count ? "depends on"
                                                                    : "is listed on its core after",
                        next);
        task = next;
    } while (task != first);
    if (length > CYCLE_TASKS_SHOWN)
        diag_append(diag, "\n  and %" PRIu32 " more", length - CYCLE_TASKS_SHOWN);
}

// Finds whether any dependency points down the list, refusing one on a later window.
static bool check_forward_dependencies(const Program *program, bool *found, Diag *diag)
{
    for (uint32_t i = 0; i < program->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        for (uint32_t dep = 0; dep < task->dep_count; dep++) {
            const uint32_t other = program_dep(program, task, dep)->task;
            *found |= other >= i;
            if (other > i && program->tasks.items[other].window > task->window)
                return diag_fault(diag, task_site(program, i), "deadlock",
                                  "tasks wait for each other in a cycle: %s depends on %s at %s, "
                                  "whose window starts only when this one has ended",
                                  program_task_text(program, i).text,
                                  program_task_text(program, other).text,
                                  site_citation(task_site(program, other)).text);
        }
    }
    return true;
}

uint32_t *program_task_order(const Program *program, Diag *diag)
{
    bool needs_sorting = false;
    if (!check_forward_dependencies(program, &needs_sorting, diag))
        return NULL;
    uint32_t *order = MEM_NEW(uint32_t, program->tasks.count);
    for (uint32_t i = 0; i < program->tasks.count; i++)
        order[i] = i;
    if (!needs_sorting)
        return order;

    Waits waits = {program, find_tasks_before_on_core(program),
                   MEM_NEW(uint32_t, program->tasks.count)};
    if (sort_tasks(&waits, order) < program->tasks.count) {
        report_cycle(&waits, diag);
        free(order);
        order = NULL;
    }
    free(waits.before_on_core);
    free(waits.unmet);
    return order;
}
