#include "isa/verify/task_races.h"

#include "isa/analysis/conflicts.h"
#include "isa/analysis/footprint.h"
#include "isa/analysis/row_log.h"
#include "isa/verify/ancestry.h"

typedef struct {
    const Program *program;
    const RoutineProof *proofs;
    const FusedProofs *fused;
    Ancestry *ancestry;
    bool *is_indexed; // chosen_rows.c looks for unwritten reads of these tensors.
    Diag *diag;
} Audit;

static const RoutineProof *task_proof(const Audit *audit, uint32_t task)
{
    return &audit->proofs[audit->program->tasks.items[task].routine];
}

static ShortText conflict_text(const Program *program, const Conflict *conflict)
{
    return global_bytes_text(&program->tensors.items[conflict->tensor], conflict->offset_bytes);
}

static bool touches_conflict(const Program *program, const Task *task, const Instr *instr,
                             const Conflict *conflict)
{
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = instr_operand(instr, i);
        const Argument *arg =
            operand->space == SPACE_GM ? program_arg(program, task, operand->arg) : NULL;
        if (!arg || arg->tensor != conflict->tensor)
            continue;
        const Box byte = {.offset_bytes = conflict->offset_bytes - arg->offset_bytes,
                          .run_bytes = 1};
        Box boxes[2];
        const size_t count = operand_boxes(instr, operand, boxes);
        if (boxes_overlap(boxes, &byte) || boxes_overlap(&boxes[count - 1], &byte))
            return true;
    }
    return false;
}

// An access may stand for many reads joined up; this finds the one that touches the byte at issue.
static const Instr *culprit(const Program *program, TaskAccess access, const Conflict *conflict)
{
    const Task *task = &program->tasks.items[access.task];
    const Instr *instr = &program_routine(program, task)->instrs[access.instr];
    while (!touches_conflict(program, task, instr, conflict))
        instr--;
    return instr;
}

// Returns an instruction of a task that writes the byte at issue, or NULL.
static const Instr *find_store(const Program *program, uint32_t index, const Conflict *conflict)
{
    const Task *task = &program->tasks.items[index];
    const Routine *routine = program_routine(program, task);
    for (const Instr *instr = routine->instrs; instr != routine->instrs + routine->instr_count;
         instr++)
        if (instr->dst.space == SPACE_GM && touches_conflict(program, task, instr, conflict))
            return instr;
    return NULL;
}

// A part that reads too early finds nothing written, since the search has yet to reach the store.
static bool report_unwritten(const Audit *audit, const Conflict *conflict)
{
    const Program *program = audit->program;
    const TaskAccess access = conflict->later;
    const RoutineProof *proof = task_proof(audit, access.task);
    const Instr *read = culprit(program, access, conflict);
    const FusedTask *fused = program_fused_task(program, access.task);
    for (uint32_t part = 0; fused && part < fused->part_count; part++) {
        const uint32_t task = fused->first_task + part;
        const Instr *store = task == access.task ? NULL : find_store(program, task, conflict);
        if (store)
            return instr_fault(
                proof, read, FAULT_UNWRITTEN,
                "%s %s workspace %s, and nothing makes it wait for\n  %s: %s in %s, which writes "
                "it\n  to order them, put a cross_set after the store, and its cross_wait before "
                "the %s",
                program_task_text(program, access.task).text, access_verb(access.kind),
                conflict_text(program, conflict).text,
                site_citation(program_site_at(program, store->site)).text, instr_title(store).text,
                program_task_text(program, task).text, instr_title(read).text);
    }
    return report_unwritten_workspace(proof, read, access, conflict->tensor,
                                      conflict->offset_bytes);
}

static bool report_task_race(const Audit *audit, const Conflict *conflict)
{
    const Program *program = audit->program;
    const TaskAccess earlier = conflict->earlier, later = conflict->later;
    const Instr *first = culprit(program, earlier, conflict);
    const Instr *second = culprit(program, later, conflict);
    Diag *diag = audit->diag;
    diag_fault(diag, program_site_at(program, second->site), FAULT_RACE,
               "%s in %s %s %s, and nothing makes it wait for\n  %s: %s in %s, which %s it\n  ",
               instr_title(second).text, program_task_text(program, later.task).text,
               access_verb(later.kind), conflict_text(program, conflict).text,
               site_citation(program_site_at(program, first->site)).text, instr_title(first).text,
               program_task_text(program, earlier.task).text, access_verb(earlier.kind));
    if (tasks_are_fused(program, earlier.task, later.task)) {
        diag_append(diag,
                    "to order them, put a cross_set on pipe %s after the %s, and its cross_wait "
                    "before the %s",
                    pipe_names[earlier.by_scalar ? PIPE_MTE3 : instr_pipe(first)],
                    instr_title(first).text, instr_title(second).text);
        return earlier.by_scalar && earlier.kind != ACCESS_READ &&
               diag_append(diag, "; pipe MTE3 must first wait for a flag from S");
    }
    diag_append(
        diag, "to order them, add a dependency: run t%" PRIu32 " (%s) after t%" PRIu32 " (%s)",
        later.task,
        site_citation(program_site_at(program, program->tasks.items[later.task].site)).text,
        earlier.task,
        site_citation(program_site_at(program, program->tasks.items[earlier.task].site)).text);
    const uint32_t signal = ancestry_signal_of(audit->ancestry, earlier.task);
    return signal &&
           diag_append(diag, "; its signal %" PRIu32 " may fire before that access has ended",
                       signal);
}

static bool check_conflict(void *context, const Conflict *conflict)
{
    const Audit *audit = context;
    const TaskAccess earlier = conflict->earlier, later = conflict->later;
    if (earlier.task == NO_INDEX)
        return audit->program->allows_undefined || audit->is_indexed[conflict->tensor] ||
               report_unwritten(audit, conflict);
    if (accesses_commute(earlier.kind, later.kind))
        return true;
    const bool is_fused = tasks_are_fused(audit->program, earlier.task, later.task);
    if (is_fused && fused_orders(audit->fused, earlier, later))
        return true;
    if (earlier.task != later.task)
        return (!is_fused && ancestry_orders(audit->ancestry, earlier, later.task)) ||
               report_task_race(audit, conflict);
    const RoutineProof *proof = task_proof(audit, later.task);
    return proof_orders(proof, earlier, later) ||
           report_instr_race(proof, earlier, later, conflict_text(audit->program, conflict).text);
}

static bool follows_proxy(void *context, TaskAccess proxy, uint32_t later)
{
    const Audit *audit = context;
    return !tasks_are_fused(audit->program, proxy.task, later) &&
           ancestry_orders(audit->ancestry, proxy, later);
}

bool verify_global_accesses(const Program *program, const RoutineProof *proofs,
                            const FusedProofs *fused, const uint32_t *order, Diag *diag)
{
    Audit audit = {program,
                   proofs,
                   fused,
                   ancestry_new(program, proofs, order),
                   program_indexed_tensors(program),
                   diag};
    const bool ok = program_audit_accesses(program, order, check_conflict, follows_proxy, &audit);
    free(audit.is_indexed);
    ancestry_free(audit.ancestry);
    return ok;
}
