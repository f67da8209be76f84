// Races on GM: every conflict must be covered by flags within a task, or dependencies between two.
#include "base/heap.h"
#include "isa/conflicts.h"
#include "isa/footprint.h"
#include "isa/verify/verifier.h"

// Marks hold the index of the later task plus one, so that moving on to the next clears them all.
typedef struct {
    uint32_t position; // in the topological order
    uint32_t reached;  // marked if it starts before the later task does
    uint32_t ended;    // marked if it also ends by then
    uint32_t follower; // a task already proved to start after this one's end, plus one
} TaskState;

// The search walks back from the later task of a conflict, nearest ancestors first, and only as far
// as it must. The next conflict of the same task takes it up where it stopped.
typedef struct {
    const Program *program;
    const RoutineProof *proofs;
    Diag *diag;
    TaskState *tasks;
    uint32_t mark;
    Heap frontier;             // reached, with dependencies not yet followed
    VEC(Dependency) signalled; // signals known to fire before the later task starts
} Ancestry;

static void follow_dependencies(Ancestry *ancestry, uint32_t index)
{
    const Task *task = &ancestry->program->tasks.items[index];
    for (uint32_t i = 0; i < task->dep_count; i++) {
        const Dependency *dep = program_dep(ancestry->program, task, i);
        TaskState *state = &ancestry->tasks[dep->task];
        if (dep->signal)
            VEC_PUSH(&ancestry->signalled, *dep);
        else
            state->ended = ancestry->mark;
        if (state->reached != ancestry->mark) {
            state->reached = ancestry->mark;
            heap_push(&ancestry->frontier, -(int64_t)state->position, dep->task);
        }
    }
}

static void start_from(Ancestry *ancestry, uint32_t later)
{
    if (ancestry->mark == later + 1)
        return;
    ancestry->mark = later + 1;
    ancestry->frontier.count = ancestry->signalled.count = 0;
    follow_dependencies(ancestry, later);
}

static const RoutineProof *task_proof(const Ancestry *ancestry, uint32_t task)
{
    return &ancestry->proofs[ancestry->program->tasks.items[task].routine];
}

static bool is_released_by(const Ancestry *ancestry, TaskAccess access, const Dependency *dep)
{
    const RoutineProof *proof = task_proof(ancestry, access.task);
    return dep->task == access.task &&
           proof_orders(proof, access.instr, proof->signals[dep->signal - 1]);
}

static bool precedes(Ancestry *ancestry, TaskAccess earlier, uint32_t later)
{
    start_from(ancestry, later);
    TaskState *state = &ancestry->tasks[earlier.task];
    for (size_t signals_tried = 0;;) {
        if (state->ended == ancestry->mark ||
            (state->follower && ancestry->tasks[state->follower - 1].reached == ancestry->mark)) {
            state->ended = state->follower = ancestry->mark;
            return true;
        }
        while (state->reached == ancestry->mark && signals_tried < ancestry->signalled.count)
            if (is_released_by(ancestry, earlier, &ancestry->signalled.items[signals_tried++]))
                return true;
        if (!ancestry->frontier.count || -ancestry->frontier.items[0].key <= state->position)
            return false;
        follow_dependencies(ancestry, heap_pop(&ancestry->frontier).index);
    }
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

static bool report_unwritten(const Ancestry *ancestry, const Conflict *conflict)
{
    const Program *program = ancestry->program;
    const TaskAccess access = conflict->later;
    return instr_fault(task_proof(ancestry, access.task), culprit(program, access, conflict),
                       FAULT_UNWRITTEN,
                       "%s %s workspace %s, which no task before it has written; write it first, "
                       "or depend on the task that does",
                       program_task_text(program, access.task).text, access_verb(access.kind),
                       global_bytes_text(program, conflict).text);
}

static bool report_task_race(const Ancestry *ancestry, const Conflict *conflict)
{
    const Program *program = ancestry->program;
    const TaskAccess earlier = conflict->earlier, later = conflict->later;
    const Instr *first = culprit(program, earlier, conflict);
    const Instr *second = culprit(program, later, conflict);
    Diag *diag = ancestry->diag;
    diag_fault(diag, program_site_at(program, second->site), FAULT_RACE,
               "%s in %s %s %s, and nothing makes it wait for\n  %s: %s in %s, which %s it\n  ",
               instr_title(second).text, program_task_text(program, later.task).text,
               access_verb(later.kind), global_bytes_text(program, conflict).text,
               site_citation(program_site_at(program, first->site)).text, instr_title(first).text,
               program_task_text(program, earlier.task).text, access_verb(earlier.kind));
    diag_append(
        diag, "to order them, add a dependency: run the task at %s after the one at %s",
        site_citation(program_site_at(program, program->tasks.items[later.task].site)).text,
        site_citation(program_site_at(program, program->tasks.items[earlier.task].site)).text);
    VEC_EACH (dep, &ancestry->signalled)
        if (dep->task == earlier.task)
            return diag_append(diag,
                               "; its signal %" PRIu32 " may fire before that access has ended",
                               dep->signal);
    return false;
}

static bool check_conflict(void *context, const Conflict *conflict)
{
    Ancestry *ancestry = context;
    const TaskAccess earlier = conflict->earlier, later = conflict->later;
    if (earlier.task == NO_INDEX)
        return report_unwritten(ancestry, conflict);
    if (earlier.kind == ACCESS_ATOMIC && later.kind == ACCESS_ATOMIC)
        return true;
    if (earlier.task != later.task)
        return precedes(ancestry, earlier, later.task) || report_task_race(ancestry, conflict);
    const RoutineProof *proof = task_proof(ancestry, later.task);
    return proof_orders(proof, earlier.instr, later.instr) ||
           report_instr_race(proof, earlier, later,
                             global_bytes_text(ancestry->program, conflict).text);
}

bool verify_global_accesses(const Program *program, const RoutineProof *proofs,
                            const uint32_t *order, Diag *diag)
{
    Ancestry ancestry = {.program = program,
                         .proofs = proofs,
                         .diag = diag,
                         .tasks = MEM_NEW(TaskState, program->tasks.count)};
    for (uint32_t position = 0; position < program->tasks.count; position++)
        ancestry.tasks[order[position]].position = position;
    const bool ok = program_audit_accesses(program, order, check_conflict, &ancestry);
    free(ancestry.tasks);
    VEC_FREE(&ancestry.frontier);
    VEC_FREE(&ancestry.signalled);
    return ok;
}
