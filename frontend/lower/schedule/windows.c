#include "frontend/lower/schedule/windows.h"

static bool submitted_between(const Graph *graph, uint32_t earlier, uint32_t later)
{
    for (uint32_t instance = earlier + 1; instance <= later; instance++)
        if (graph->instances.items[instance].after_submit)
            return true;
    return false;
}

static bool starts_window(const Target *target, const TaskTable *table, uint32_t task,
                          uint32_t instances_so_far)
{
    const TaskFacts *facts = facts_of(table, task);
    return submitted_between(table->graph, facts[-1].instance, facts->instance) ||
           (target->traits->limits_windows &&
            instances_so_far >= facts->tuning->option[OPTION_STITCH_FUNCTION_MAX_NUM]);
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

void assign_windows(const Target *target, const TaskTable *table, Program *program)
{
    IndexVec *windows = &program->window_instances;
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        if (task == 0 || facts_of(table, task)->instance != facts_of(table, task - 1)->instance) {
            if (task == 0 || starts_window(target, table, task, VEC_LAST(windows)))
                VEC_PUSH(windows, 0);
            VEC_LAST(windows)++;
        }
        program->tasks.items[task].window = (uint32_t)windows->count - 1;
    }
    place_read_backs(table, program);
    // A lone window that no runtime builds is not worth a mention in the program.
    if (windows->count == 1 && !target->traits->limits_windows)
        windows->count = 0;
}
