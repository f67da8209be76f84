#include "frontend/lower/schedule/windows.h"

static bool submitted_between(const Graph *graph, uint32_t earlier, uint32_t later)
{
    for (uint32_t instance = earlier + 1; instance <= later; instance++)
        if (graph->instances.items[instance].after_submit)
            return true;
    return false;
}

void assign_windows(const Target *target, const TaskTable *table, Program *program)
{
    IndexVec *windows = &program->window_instances;
    for (uint32_t task = 0; task < program->tasks.count && target->traits->limits_windows; task++) {
        const TaskFacts *facts = facts_of(table, task);
        if (task == 0 || facts->instance != facts[-1].instance) {
            if (task == 0 ||
                VEC_LAST(windows) >= facts->tuning->option[OPTION_STITCH_FUNCTION_MAX_NUM] ||
                submitted_between(table->graph, facts[-1].instance, facts->instance))
                VEC_PUSH(windows, 0);
            VEC_LAST(windows)++;
        }
        program->tasks.items[task].window = (uint32_t)windows->count - 1;
    }
}
