// Orders tasks against each other: by stitch windows, and inside a window by the bytes that they
// share.
#include "frontend/lower/lowering.h"

#include "isa/analysis/conflicts.h"

typedef struct {
    Lowering *lw;
    uint32_t *dep_of; // by earlier task: its latest entry in the program's dependencies, plus 1
} Linker;

static bool submitted_between(const Graph *graph, uint32_t earlier, uint32_t later)
{
    for (uint32_t instance = earlier + 1; instance <= later; instance++)
        if (graph->instances.items[instance].after_submit)
            return true;
    return false;
}

void assign_windows(Lowering *lw)
{
    Program *program = lw->program;
    IndexVec *windows = &program->window_instances;
    for (size_t i = 0; i < program->tasks.count && program->scheduler != SCHED_STATIC; i++) {
        const TaskOrigin *origin = &lw->origins.items[i];
        if (i == 0 || origin->instance != origin[-1].instance) {
            if (i == 0 ||
                VEC_LAST(windows) >= origin->tuning->option[OPTION_STITCH_FUNCTION_MAX_NUM] ||
                submitted_between(lw->graph, origin[-1].instance, origin->instance))
                VEC_PUSH(windows, 0);
            VEC_LAST(windows)++;
        }
        program->tasks.items[i].window = (uint32_t)windows->count - 1;
    }
}

// The first signal that follows the access, or 0 for the task's end. Signals report stores only.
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

static bool add_dependency(void *context, const Conflict *conflict)
{
    const Linker *linker = context;
    Program *program = linker->lw->program;
    const uint32_t earlier = conflict->earlier.task, later = conflict->later.task;
    if (earlier == later)
        return true;
    if (conflict->earlier.kind == ACCESS_ATOMIC && conflict->later.kind == ACCESS_ATOMIC) {
        VEC_PUSH(&linker->lw->ordering_only, (TaskPair){earlier, later});
        return true;
    }
    Task *task = &program->tasks.items[later];
    if (task->dep_count == 0)
        task->first_dep = (uint32_t)program->deps.count;
    const uint32_t signal = signal_after(program, &conflict->earlier);
    if (linker->dep_of[earlier] > task->first_dep) {
        Dependency *dep = &program->deps.items[linker->dep_of[earlier] - 1];
        if (dep->signal != 0 && (signal == 0 || signal > dep->signal))
            dep->signal = signal;
    } else {
        VEC_PUSH(&program->deps, (Dependency){earlier, signal});
        linker->dep_of[earlier] = (uint32_t)program->deps.count;
        task->dep_count++;
    }
    return true;
}

void link_tasks(Lowering *lw)
{
    Linker linker = {lw, MEM_NEW(uint32_t, lw->program->tasks.count)};
    program_find_conflicts(lw->program, NULL, add_dependency, &linker);
    free(linker.dep_of);
}
