#include "frontend/lower/schedule/link.h"

#include "isa/analysis/conflicts.h"

typedef struct {
    Program *program;
    uint32_t *dep_of; // Each task names its latest entry among the dependencies, plus 1.
    TaskPairs atomic_order;
} Linker;

// Returns the first signal that follows the access, or 0 for the task's end. Signals report stores
// only.
static uint32_t signal_after(const Program *program, const TaskAccess *access)
{
    const Routine *routine = program_routine(program, &program->tasks.items[access->task]);
    if (routine->signal_count == 0 || access->kind == ACCESS_READ)
        return 0;
    for (uint32_t i = access->instr; i < routine->instr_count; i++)
        if (routine->instrs[i].op == OP_SIGNAL)
            return routine->instrs[i].id;
    return 0;
}

// The dependencies of one task must be added together.
static void add_dependency(Linker *linker, TaskAccess earlier, uint32_t later)
{
    Program *program = linker->program;
    Task *task = &program->tasks.items[later];
    if (task->dep_count == 0)
        task->first_dep = (uint32_t)program->deps.count;
    const uint32_t signal = signal_after(program, &earlier);
    if (linker->dep_of[earlier.task] > task->first_dep) {
        Dependency *dep = &program->deps.items[linker->dep_of[earlier.task] - 1];
        if (dep->signal != 0 && (signal == 0 || signal > dep->signal))
            dep->signal = signal;
    } else {
        VEC_PUSH(&program->deps, (Dependency){earlier.task, signal});
        linker->dep_of[earlier.task] = (uint32_t)program->deps.count;
        task->dep_count++;
    }
}

static bool resolve_conflict(void *context, const Conflict *conflict)
{
    Linker *linker = context;
    const TaskAccess earlier = conflict->earlier, later = conflict->later;
    if (earlier.task == later.task)
        return true;
    if (accesses_commute(earlier.kind, later.kind))
        VEC_PUSH(&linker->atomic_order, (TaskPair){earlier.task, later.task});
    else
        add_dependency(linker, earlier, later.task);
    return true;
}

static bool follow_proxy(void *context, TaskAccess proxy, uint32_t later)
{
    add_dependency(context, proxy, later);
    return true;
}

TaskPairs link_tasks(Program *program)
{
    Linker linker = {.program = program, .dep_of = MEM_NEW(uint32_t, program->tasks.count)};
    program_find_conflicts(program, NULL, resolve_conflict, follow_proxy, &linker);
    free(linker.dep_of);
    return linker.atomic_order;
}
