// Races on GM: every conflict must be covered by flags within a task, or dependencies between two.
#include "isa/analysis/conflicts.h"
#include "isa/analysis/footprint.h"
#include "isa/verify/ancestry.h"

typedef struct {
    const Program *program;
    const RoutineProof *proofs;
    Ancestry *ancestry;
    Diag *diag;
} Audit;

static const RoutineProof *task_proof(const Audit *audit, uint32_t task)
{
    return &audit->proofs[audit->program->tasks.items[task].routine];
}

// "tensor 'c' at byte 512 (element [2, 0])"
static ShortText global_bytes_text(const Program *program, const Conflict *conflict)
{
    const Tensor *tensor = &program->tensors.items[conflict->tensor];
    const ShortText place =
        short_printf("tensor '%.40s' at byte %" PRId64, tensor->name, conflict->offset_bytes);
    if (tensor->type.layout != LAYOUT_ND)
        return place;
    Shape index = tensor->type.shape;
    int64_t rest = conflict->offset_bytes / dtype_bytes(tensor->type.dtype);
    for (int32_t axis = index.rank - 1; axis >= 0; axis--) {
        index.extent[axis] = rest % tensor->type.shape.extent[axis];
        rest /= tensor->type.shape.extent[axis];
    }
    return short_printf("%s (element %s)", place.text, shape_text(&index).text);
}

static bool touches_conflict(const Program *program, const Task *task, const Instr *instr,
                             const Conflict *conflict)
{
    const Operand *operand = instr_gm_operand(instr);
    const Argument *arg = operand ? program_arg(program, task, operand->arg) : NULL;
    if (!arg || arg->tensor != conflict->tensor)
        return false;
    const Box byte = {.offset_bytes = conflict->offset_bytes - arg->offset_bytes, .run_bytes = 1};
    Box boxes[2];
    const size_t count = operand_boxes(instr, operand, boxes);
    return boxes_overlap(boxes, &byte) || boxes_overlap(&boxes[count - 1], &byte);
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

static bool report_unwritten(const Audit *audit, const Conflict *conflict)
{
    const Program *program = audit->program;
    const TaskAccess access = conflict->later;
    return instr_fault(task_proof(audit, access.task), culprit(program, access, conflict),
                       FAULT_UNWRITTEN,
                       "%s %s workspace %s, which no task before it has written; write it first, "
                       "or depend on the task that does",
                       program_task_text(program, access.task).text, access_verb(access.kind),
                       global_bytes_text(program, conflict).text);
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
               access_verb(later.kind), global_bytes_text(program, conflict).text,
               site_citation(program_site_at(program, first->site)).text, instr_title(first).text,
               program_task_text(program, earlier.task).text, access_verb(earlier.kind));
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
        return audit->program->allows_undefined || report_unwritten(audit, conflict);
    if (earlier.kind == ACCESS_ATOMIC && later.kind == ACCESS_ATOMIC)
        return true;
    if (earlier.task != later.task)
        return ancestry_orders(audit->ancestry, earlier, later.task) ||
               report_task_race(audit, conflict);
    const RoutineProof *proof = task_proof(audit, later.task);
    return proof_orders(proof, earlier.instr, later.instr) ||
           report_instr_race(proof, earlier, later,
                             global_bytes_text(audit->program, conflict).text);
}

static bool follows_proxy(void *context, TaskAccess proxy, uint32_t later)
{
    const Audit *audit = context;
    return ancestry_orders(audit->ancestry, proxy, later);
}

bool verify_global_accesses(const Program *program, const RoutineProof *proofs,
                            const uint32_t *order, Diag *diag)
{
    Audit audit = {program, proofs, ancestry_new(program, proofs, order), diag};
    const bool ok = program_audit_accesses(program, order, check_conflict, follows_proxy, &audit);
    ancestry_free(audit.ancestry);
    return ok;
}
