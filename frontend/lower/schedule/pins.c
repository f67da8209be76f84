#include "frontend/lower/schedule/pins.h"

#include "frontend/lower/schedule/cores.h"

// This counts what a core set has been given so far.
typedef struct {
    uint32_t turns, last_instance, vector_tasks;
} CoreSet;

typedef struct {
    const Target *target;
    const TaskTable *table;
    const Program *program;
    CoreSet *sets;
    Pin *pins;
} Pinner;

// Puts the tasks of one iteration on a core set, and returns their time there.
static int64_t pin_iteration(const Pinner *pinner, uint32_t first, uint32_t end, uint32_t index)
{
    const TaskTable *table = pinner->table;
    const int64_t vector_cores =
        cores_within_reach(pinner->target, instance_of_task(table, first), CORE_VECTOR);
    int64_t cycles[CORE_KIND_COUNT] = {0};
    for (uint32_t task = first; task < end; task++)
        cycles[core_kind_of(pinner->program, task)] += facts_of(table, task)->cycles;

    CoreSet *set = &pinner->sets[index];
    for (uint32_t task = first; task < end; task++) {
        const uint32_t instance = facts_of(table, task)->instance;
        const bool is_cube = core_kind_of(pinner->program, task) == CORE_CUBE;
        if ((is_cube || cycles[CORE_CUBE] == 0) && instance != set->last_instance) {
            set->last_instance = instance;
            set->turns++;
        }
        const int64_t core = is_cube ? index
                                     : (index * vector_cores + set->vector_tasks++ % vector_cores) %
                                           pinner->target->chip->cores[CORE_VECTOR];
        pinner->pins[task] = (Pin){index, (uint32_t)core, set->turns};
    }
    return max_i64(cycles[CORE_CUBE], cycles[CORE_VECTOR] / vector_cores);
}

Pin *pin_group_loops(const Target *target, const TaskTable *table, const Program *program)
{
    const size_t set_count = (size_t)target->chip->cores[CORE_CUBE];
    const Pinner pinner = {target, table, program, MEM_NEW(CoreSet, set_count),
                           MEM_NEW(Pin, table->tasks.count)};
    int64_t *load_cycles = MEM_NEW(int64_t, set_count);
    for (size_t i = 0; i < set_count; i++)
        pinner.sets[i].last_instance = NO_INDEX;
    for (uint32_t first = 0, end = 0, last_pinned = 0; first < table->tasks.count; first = end) {
        const Instance *instance = instance_of_task(table, first);
        while (end < table->tasks.count && instance_of_task(table, end)->group == instance->group)
            pinner.pins[end++] = (Pin){NO_INDEX, NO_INDEX, 0};
        if (!instance_is_pinned(target, instance))
            continue;
        // All the work given out so far is over when a new window opens.
        if (program->tasks.items[first].window != program->tasks.items[last_pinned].window)
            memset(load_cycles, 0, set_count * sizeof *load_cycles);
        last_pinned = end - 1;
        const uint32_t index = least_busy(load_cycles, (int64_t)set_count);
        load_cycles[index] += pin_iteration(&pinner, first, end, index);
    }
    free(load_cycles);
    free(pinner.sets);
    return pinner.pins;
}
