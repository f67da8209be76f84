#include "frontend/lower/schedule/link.h"

#include "isa/analysis/conflicts.h"

#include <inttypes.h>

typedef struct {
    Program *program;
    uint32_t *dep_of; // Each task names its latest entry among the dependencies, plus 1.
    TaskPairs *atomic_order;
    // Each routine that has signals gives the next for each instruction, or 0.
    IndexVec *next_signals;
    size_t max_dependencies;
    Diag *diag;
} Linker;

static IndexVec find_next_signals(const Routine *routine)
{
    IndexVec next = {0};
    if (routine->signal_count == 0)
        return next;
    VEC_OF_ZEROS(&next, (size_t)routine->instr_count + 1);
    for (uint32_t i = routine->instr_count; i-- > 0;)
        next.items[i] =
            routine->instrs[i].op == OP_SIGNAL ? routine->instrs[i].id : next.items[i + 1];
    return next;
}

// Returns the first signal that follows the access, or 0 for the task's end. Signals report stores
// only.
static uint32_t signal_after(const Linker *linker, const TaskAccess *access)
{
    const IndexVec *next =
        &linker->next_signals[linker->program->tasks.items[access->task].routine];
    return next->count && access->kind != ACCESS_READ ? next->items[access->instr] : 0;
}

// The dependencies of one task must be added together.
static void add_dependency(Linker *linker, TaskAccess earlier, uint32_t later)
{
    Program *program = linker->program;
    Task *task = &program->tasks.items[later];
    if (task->dep_count == 0)
        task->first_dep = (uint32_t)program->deps.count;
    const uint32_t signal = signal_after(linker, &earlier);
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

static bool check_size(const Linker *linker, uint32_t earlier, uint32_t later)
{
    Program *program = linker->program;
    const Task *tasks = program->tasks.items;
    if (program->deps.count > linker->max_dependencies)
        return diag_invalid(
            linker->diag, program_site_at(program, tasks[later].site),
            "the first %" PRIu32 " of the kernel's %zu tasks have more than the limit of %zu "
            "dependencies, as many touch the same bytes here and at %s; use larger tiles, or end "
            "the stitch window between the two with submit() (in PyPTO, submit_before_loop=True)",
            later + 1, program->tasks.count, linker->max_dependencies,
            site_citation(program_site_at(program, tasks[earlier].site)).text);
    // Once for each task is often enough.
    return tasks[later].dep_count > 1 ||
           program_fits_host(program, program_site_at(program, tasks[later].site), linker->diag);
}

static bool resolve_conflict(void *context, const Conflict *conflict)
{
    Linker *linker = context;
    const TaskAccess earlier = conflict->earlier, later = conflict->later;
    if (earlier.task == later.task)
        return true;
    if (accesses_commute(earlier.kind, later.kind))
        VEC_PUSH(linker->atomic_order, (TaskPair){earlier.task, later.task});
    else
        add_dependency(linker, earlier, later.task);
    return check_size(linker, earlier.task, later.task);
}

static bool follow_proxy(void *context, TaskAccess proxy, uint32_t later)
{
    add_dependency(context, proxy, later);
    return true;
}

bool link_tasks(Program *program, size_t max_dependencies, TaskPairs *atomic_order, Diag *diag)
{
    Linker linker = {.program = program,
                     .dep_of = MEM_NEW(uint32_t, program->tasks.count),
                     .next_signals = MEM_NEW(IndexVec, program->routines.count),
                     .atomic_order = atomic_order,
                     .max_dependencies = max_dependencies,
                     .diag = diag};
    for (size_t i = 0; i < program->routines.count; i++)
        linker.next_signals[i] = find_next_signals(&program->routines.items[i]);
    const bool ok = program_find_conflicts(program, NULL, resolve_conflict, follow_proxy, &linker);
    for (size_t i = 0; i < program->routines.count; i++)
        VEC_FREE(&linker.next_signals[i]);
    free(linker.next_signals);
    free(linker.dep_of);
    return ok;
}
