#include "isa/verify/fused_parts.h"

#include "isa/fused.h"

typedef struct {
    const Program *program;
    Diag *diag;
    // Each core has its first task, and its latest part so far. Either may be NO_INDEX.
    uint32_t *first_task[CORE_KIND_COUNT], *latest_part[CORE_KIND_COUNT];
    EnumSet *modes; // Each routine sets counters in these.
} Seating;

static Site task_site(const Program *program, uint32_t task)
{
    return program_site_at(program, program->tasks.items[task].site);
}

static bool report_pair(const Seating *seating, uint32_t task, const char *problem, uint32_t other,
                        const char *advice)
{
    const Program *program = seating->program;
    return diag_fault(seating->diag, task_site(program, task), FAULT_TASK, "%s %s\n  %s: %s; %s",
                      program_task_text(program, task).text, problem,
                      site_citation(task_site(program, other)).text,
                      program_task_text(program, other).text, advice);
}

static bool check_no_stray_crossing(const Program *program, const RoutineProof *proofs)
{
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        const RoutineProof *proof = &proofs[program->tasks.items[task].routine];
        if (proof->first_crossing && !program_fused_task(program, task))
            return instr_fault(proof, proof->first_crossing, FAULT_TASK,
                               "only the parts of a fused task share counters\n  %s: %s is not "
                               "one; start it and its partners within one fuse",
                               site_citation(task_site(program, task)).text,
                               program_task_text(program, task).text);
    }
    return true;
}

static bool check_dependencies(const Seating *seating, uint32_t index)
{
    const Program *program = seating->program;
    const Task *task = &program->tasks.items[index];
    for (uint32_t i = 0; i < task->dep_count; i++) {
        const uint32_t other = program_dep(program, task, i)->task;
        if (tasks_are_fused(program, index, other))
            return report_pair(seating, index, "depends on a part of its own fused task", other,
                               "parts run side by side, so order them with cross_set and "
                               "cross_wait");
        if (other >= index)
            return report_pair(seating, index, "depends on a task that is not listed before it",
                               other, "a program with fused tasks must list that one first");
    }
    return true;
}

static bool seat_part(Seating *seating, const FusedTask *fused, uint32_t part)
{
    const Program *program = seating->program;
    if (program->tasks.items[part].window != program->tasks.items[fused->first_task].window)
        return report_pair(seating, part, "is in a later stitch window than its fellow part",
                           fused->first_task, "end the window before or after their fused task");
    const CoreId core = task_core(program, part);
    uint32_t *latest = &seating->latest_part[core.kind][core.index];
    if (*latest != NO_INDEX && *latest >= fused->first_task)
        return report_pair(seating, part, "shares its core with another part of its fused task",
                           *latest, "give each part a core of its own");
    *latest = part;
    return true;
}

// The chip waits for every launched core within a mode's reach, whatever it is running.
static bool check_reach(const Seating *seating, const FusedTask *fused, uint32_t part,
                        CrossMode mode)
{
    const Program *program = seating->program;
    const CoreId from = task_core(program, part);
    bool reaches_any = false;
    for (CoreId to = {0}; to.kind < CORE_KIND_COUNT; to.kind++) {
        for (to.index = 0; to.index < program->chip.cores[to.kind]; to.index++) {
            const uint32_t user = seating->first_task[to.kind][to.index];
            const uint32_t latest = seating->latest_part[to.kind][to.index];
            if (user == NO_INDEX || !cross_set_reaches(&program->chip, mode, from, to))
                continue;
            reaches_any = true;
            if (latest == NO_INDEX || latest < fused->first_task)
                return report_pair(
                    seating, part,
                    short_printf("sets a counter in mode %d, which also needs the core of",
                                 (int)mode)
                        .text,
                    user, "the kernel launches that core, so give it a part in this fused task");
        }
    }
    const int64_t vectors = program->chip.vectors_per_cube;
    const int64_t group = core_group(&program->chip, from);
    return reaches_any ||
           diag_fault(seating->diag, task_site(program, part), FAULT_TASK,
                      "%s sets a counter in mode %d, which reaches no part: cube core %" PRId64
                      " goes with vector cores %" PRId64 " to %" PRId64,
                      program_task_text(program, part).text, (int)mode, group, group * vectors,
                      (group + 1) * vectors - 1);
}

static bool check_fused_task(Seating *seating, const FusedTask *fused)
{
    for (uint32_t part = fused->first_task; part < fused_end_task(fused); part++)
        if (!seat_part(seating, fused, part))
            return false;
    for (uint32_t part = fused->first_task; part < fused_end_task(fused); part++)
        for (CrossMode mode = 0; mode < CROSS_MODE_COUNT; mode++)
            if (set_has(seating->modes[seating->program->tasks.items[part].routine], mode) &&
                !check_reach(seating, fused, part, mode))
                return false;
    return true;
}

static uint32_t *new_core_table(int64_t cores)
{
    return memset(MEM_NEW(uint32_t, (size_t)cores), 0xFF, (size_t)cores * sizeof(uint32_t));
}

static Seating open_seating(const Program *program, Diag *diag)
{
    Seating seating = {
        .program = program, .diag = diag, .modes = MEM_NEW(EnumSet, program->routines.count)};
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        seating.first_task[kind] = new_core_table(program->chip.cores[kind]);
        seating.latest_part[kind] = new_core_table(program->chip.cores[kind]);
    }
    for (uint32_t task = (uint32_t)program->tasks.count; task-- > 0;) {
        const CoreId core = task_core(program, task);
        seating.first_task[core.kind][core.index] = task;
    }
    for (size_t i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        for (uint32_t at = 0; at < routine->instr_count; at++)
            if (routine->instrs[at].op == OP_CROSS_SET)
                seating.modes[i] |= SET_OF(routine->instrs[at].mode);
    }
    return seating;
}

bool verify_fused_parts(const Program *program, const RoutineProof *proofs, Diag *diag)
{
    if (!check_no_stray_crossing(program, proofs))
        return false;
    if (program->fused.count == 0)
        return true;
    if (program->scheduler != SCHED_STATIC)
        return diag_invalid(diag, task_site(program, program->fused.items[0].first_task),
                            "a fused task needs sched=static: under %s, an AICPU starts tasks one "
                            "by one, and never several cores together",
                            scheduler_names[program->scheduler]);
    Seating seating = open_seating(program, diag);
    bool ok = true;
    for (uint32_t task = 0; ok && task < program->tasks.count; task++)
        ok = check_dependencies(&seating, task);
    VEC_EACH (fused, &program->fused)
        ok = ok && check_fused_task(&seating, fused);

    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        free(seating.first_task[kind]);
        free(seating.latest_part[kind]);
    }
    free(seating.modes);
    return ok;
}
