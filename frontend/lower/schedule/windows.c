#include "frontend/lower/schedule/windows.h"

#include "frontend/lower/schedule/parallel.h"

static bool submitted_between(const Graph *graph, uint32_t earlier, uint32_t later)
{
    for (uint32_t instance = earlier + 1; instance <= later; instance++)
        if (graph->instances.items[instance].after_submit)
            return true;
    return false;
}

// A window holds this much so far, or an instance would add it.
typedef struct {
    int64_t instances, tasks, lasting_bytes;
} Load;

static Load load_of_instance(const TaskTable *table, const WorkspacePool *pool, uint32_t first_task)
{
    const uint32_t instance = facts_of(table, first_task)->instance;
    uint32_t end = first_task;
    while (end < table->tasks.count && facts_of(table, end)->instance == instance)
        end++;
    return (Load){1, end - first_task,
                  pool->of_instance ? pool->of_instance[instance].lasting_bytes : 0};
}

static bool is_too_much(const Target *target, const WorkspacePool *pool, const Tuning *tuning,
                        Load load)
{
    const Option count = OPTION_STITCH_FUNCTION_MAX_NUM;
    return target->traits->limits_windows &&
           (load.instances >
                (pool->of_instance ? option_table[count].high : tuning->option[count]) ||
            load.tasks > target->traits->max_window_tasks ||
            load.lasting_bytes > pool->lasting_bytes);
}

// The instance after a read-back starts a window, unless no task is left.
static void place_read_backs(const TaskTable *table, Program *program)
{
    uint32_t task = 0;
    VEC_EACH (stated, &table->graph->read_backs) {
        while (task < program->tasks.count && facts_of(table, task)->instance < stated->before)
            task++;
        ReadBack read = *stated;
        read.before = task == 0 ? 0 : program->tasks.items[task - 1].window + 1;
        program_add_read_back(program, read);
    }
}

void assign_windows(const Target *target, const TaskTable *table, const WorkspacePool *pool,
                    Program *program)
{
    IndexVec *windows = &program->window_instances;
    Load load = {0};
    uint32_t last_iteration = 0;
    for (uint32_t task = 0; task < program->tasks.count;) {
        const TaskFacts *facts = facts_of(table, task);
        const Load added = load_of_instance(table, pool, task);
        load = (Load){load.instances + 1, load.tasks + added.tasks,
                      load.lasting_bytes + added.lasting_bytes};
        const uint32_t iteration = parallel_iteration_of(target, table, task);
        const bool starts_window =
            task == 0 || submitted_between(table->graph, facts[-1].instance, facts->instance) ||
            !iteration != !last_iteration ||
            (!iteration && is_too_much(target, pool, facts->tuning, load));
        if (starts_window) {
            VEC_PUSH(windows, 0);
            load = added;
        }
        if (iteration && (starts_window || iteration != last_iteration))
            VEC_PUSH(&program->iterations,
                     (ParallelIteration){task, 0, parallelism_of(table, task)});
        if (iteration)
            VEC_LAST(&program->iterations).instances++;
        last_iteration = iteration;
        VEC_LAST(windows)++;
        for (int64_t i = 0; i < added.tasks; i++)
            program->tasks.items[task++].window = (uint32_t)windows->count - 1;
    }
    place_read_backs(table, program);
    // A lone window that no runtime builds is not worth a mention in the program.
    if (windows->count == 1 && !target->traits->limits_windows)
        windows->count = 0;
}
