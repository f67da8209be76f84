#include "frontend/lower/schedule/pool.h"

#include "frontend/lower/schedule/parallel.h"

// Past so many pairs of tasks, an instance's other first tasks wait for its very first instead, so
// that dependencies grow in proportion to the tasks.
enum { MAX_PAIRS = 64 * 64 };

Tenancy *find_tenancies(const TaskTable *table, const Program *program)
{
    const uint32_t first_scratch = (uint32_t)table->graph->tensors.count;
    Tenancy *tenancies = MEM_NEW(Tenancy, table->scratches.count);
    for (size_t i = 0; i < table->scratches.count; i++)
        tenancies[i].first_task = NO_INDEX;
    for (uint32_t index = 0; index < program->tasks.count; index++) {
        const Task *task = &program->tasks.items[index];
        for (uint32_t arg = 0; arg < program_routine(program, task)->arg_count; arg++) {
            const uint32_t tensor = program_arg(program, task, arg)->tensor;
            if (tensor < first_scratch)
                continue;
            Tenancy *tenancy = &tenancies[tensor - first_scratch];
            if (tenancy->first_task == NO_INDEX)
                tenancy->first_task = index;
            tenancy->last_task = index;
        }
    }
    return tenancies;
}

static void add_up_scratches(const Target *target, const TaskTable *table, const Program *program,
                             PoolUse *uses)
{
    Tenancy *tenancies = find_tenancies(table, program);
    for (size_t i = 0; i < table->scratches.count; i++) {
        const Scratch *scratch = &table->scratches.items[i];
        if (scratch->is_spill || tenancies[i].first_task == NO_INDEX)
            continue; // Each core has a spill area of its own, outside the pool.
        const uint32_t instance = facts_of(table, tenancies[i].first_task)->instance;
        int64_t *bytes = facts_of(table, tenancies[i].last_task)->instance == instance
                             ? &uses[instance].inner_bytes
                             : &uses[instance].lasting_bytes;
        *bytes += round_up(scratch->size_bytes, target->chip->l2.line_bytes);
    }
    free(tenancies);
}

// A launch has one pool, so the first op that states a limit speaks for all.
static int64_t stated_limit_bytes(const TaskTable *table)
{
    VEC_EACH (facts, &table->tasks)
        if (facts->tuning->option[OPTION_MAX_WORKSPACE_KB])
            return facts->tuning->option[OPTION_MAX_WORKSPACE_KB] * KIB;
    return 0;
}

WorkspacePool size_pool(const Target *target, const TaskTable *table, const Program *program)
{
    const int64_t limit_bytes = stated_limit_bytes(table);
    if (!target->traits->limits_windows || limit_bytes == 0)
        return (WorkspacePool){0};
    WorkspacePool pool = {.of_instance = MEM_NEW(PoolUse, table->graph->instances.count)};
    add_up_scratches(target, table, program, pool.of_instance);
    for (size_t i = 0; i < table->graph->instances.count; i++) {
        pool.inner_bytes = max_i64(pool.inner_bytes, pool.of_instance[i].inner_bytes);
        pool.lasting_bytes = max_i64(pool.lasting_bytes, pool.of_instance[i].lasting_bytes);
    }
    const int64_t least_bytes = pool.inner_bytes + pool.lasting_bytes;
    if (limit_bytes <= least_bytes) {
        free(pool.of_instance);
        return (WorkspacePool){0};
    }
    const int64_t depth = limit_bytes / max_i64(least_bytes, 1);
    pool.inner_bytes *= depth;
    pool.lasting_bytes *= depth;
    return pool;
}

typedef struct {
    uint32_t instance;
    int64_t start, end;
} Occupant;

typedef VEC(Occupant) Lap;

void go_round_pool(const Target *target, WorkspacePool *pool, const TaskTable *table,
                   const Program *program)
{
    Lap earlier = {0}, current = {0};
    size_t oldest = 0; // Those of the earlier lap before this one are wholly overwritten.
    for (uint32_t task = 0; pool->of_instance && task < program->tasks.count; task++) {
        const uint32_t instance = facts_of(table, task)->instance;
        PoolUse *use = &pool->of_instance[instance];
        // Each iteration of a parallel loop has a ring of its own.
        if (task && (program->tasks.items[task].window != program->tasks.items[task - 1].window ||
                     parallel_iteration_of(target, table, task) !=
                         parallel_iteration_of(target, table, task - 1)))
            earlier.count = current.count = oldest = 0;
        if (use->inner_bytes == 0 || (task && facts_of(table, task - 1)->instance == instance))
            continue;
        if (current.count && VEC_LAST(&current).end + use->inner_bytes > pool->inner_bytes) {
            const Lap finished = current;
            current = earlier;
            earlier = finished;
            current.count = oldest = 0;
        }
        const int64_t start = current.count ? VEC_LAST(&current).end : 0;
        VEC_PUSH(&current, (Occupant){instance, start, start + use->inner_bytes});
        while (oldest < earlier.count && earlier.items[oldest].end <= start)
            oldest++;
        for (size_t i = oldest;
             i < earlier.count && earlier.items[i].start < VEC_LAST(&current).end; i++) {
            use->first_evicted = earlier.items[oldest].instance;
            use->end_evicted = earlier.items[i].instance + 1;
        }
    }
    VEC_FREE(&earlier);
    VEC_FREE(&current);
}

static bool share_instance(const TaskTable *table, uint32_t one, uint32_t other)
{
    return facts_of(table, one)->instance == facts_of(table, other)->instance;
}

// These are the tasks of an instance that no other of it waits for, or that wait for no other.
typedef struct {
    IndexVec *lasts_of_instance;
    bool *is_first;
} Ends;

static Ends find_ends(const TaskTable *table, const Program *program)
{
    const Ends ends = {MEM_NEW(IndexVec, table->graph->instances.count),
                       MEM_NEW(bool, program->tasks.count)};
    bool *is_awaited = MEM_NEW(bool, program->tasks.count);
    for (uint32_t index = (uint32_t)program->tasks.count; index-- > 0;) {
        const Task *task = &program->tasks.items[index];
        ends.is_first[index] = true;
        for (uint32_t i = 0; i < task->dep_count; i++) {
            const uint32_t awaited = program->deps.items[task->first_dep + i].task;
            if (share_instance(table, awaited, index)) {
                is_awaited[awaited] = true;
                ends.is_first[index] = false;
            }
        }
        if (!is_awaited[index])
            VEC_PUSH(&ends.lasts_of_instance[facts_of(table, index)->instance], index);
    }
    free(is_awaited);
    return ends;
}

// The task's dependencies are the program's last. `dep_of` has each task's latest entry, plus 1.
static void await(Program *program, Task *task, Dependency dep, uint32_t *dep_of)
{
    if (dep_of[dep.task] > task->first_dep) {
        program->deps.items[dep_of[dep.task] - 1] = dep;
        return;
    }
    VEC_PUSH(&program->deps, dep);
    dep_of[dep.task] = (uint32_t)program->deps.count;
    task->dep_count++;
}

void add_pool_dependencies(const WorkspacePool *pool, const TaskTable *table, Program *program)
{
    if (!pool->of_instance)
        return;
    const Ends ends = find_ends(table, program);
    Dependency *linked = program->deps.items;
    memset(&program->deps, 0, sizeof program->deps);
    uint32_t *dep_of = MEM_NEW(uint32_t, program->tasks.count);
    for (uint32_t index = 0, very_first = 0, pairs = 0; index < program->tasks.count; index++) {
        Task *task = &program->tasks.items[index];
        const uint32_t first_linked = task->first_dep, linked_count = task->dep_count;
        task->first_dep = (uint32_t)program->deps.count;
        task->dep_count = 0;
        for (uint32_t i = 0; i < linked_count; i++)
            await(program, task, linked[first_linked + i], dep_of);
        if (!share_instance(table, very_first, index)) {
            very_first = index;
            pairs = 0;
        }
        if (!ends.is_first[index])
            continue;
        if (pairs >= MAX_PAIRS) {
            await(program, task, (Dependency){very_first, 0}, dep_of);
            continue;
        }
        const PoolUse *use = &pool->of_instance[facts_of(table, index)->instance];
        for (uint32_t evicted = use->first_evicted; evicted < use->end_evicted; evicted++) {
            if (pool->of_instance[evicted].inner_bytes == 0)
                continue;
            VEC_EACH (last, &ends.lasts_of_instance[evicted])
                await(program, task, (Dependency){*last, 0}, dep_of);
            pairs += (uint32_t)ends.lasts_of_instance[evicted].count;
        }
    }
    for (size_t i = 0; i < table->graph->instances.count; i++)
        VEC_FREE(&ends.lasts_of_instance[i]);
    free(ends.lasts_of_instance);
    free(ends.is_first);
    free(dep_of);
    free(linked);
}
