// Before a run, an indexed move stands for its whole range. These checks wait for its real rows.
#include "isa/analysis/footprint.h"
#include "isa/analysis/order.h"
#include "isa/verify/ancestry.h"
#include "isa/verify/fused_proof.h"
#include "isa/verify/verify.h"

#include <stdio.h>

typedef struct {
    const Program *program;
    const RowLog *log;
    RoutineProof *proofs;
    FusedProofs fused;
    Ancestry *ancestry;
    History **histories; // A tensor has one if it is followed. It holds only the stores.
    Encounters met;
    RepeatedRows *repeats;
} Replay;

static bool is_unordered_scatter(const Replay *replay, TaskAccess earlier, TaskAccess later)
{
    const Task *tasks = replay->program->tasks.items;
    const Instr *store =
        &program_routine(replay->program, &tasks[earlier.task])->instrs[earlier.instr];
    if (store->op != OP_INDEXED_MOVE || earlier.task == later.task ||
        tasks[earlier.task].window != tasks[later.task].window)
        return false;
    if (tasks_are_fused(replay->program, earlier.task, later.task))
        return !fused_orders(&replay->fused, earlier, later);
    return !ancestry_orders(replay->ancestry, earlier, later.task);
}

static void look_for_repeat(Replay *replay, const Instr *instr, TaskAccess later, uint32_t tensor)
{
    const Program *program = replay->program;
    RepeatedRows *repeats = replay->repeats;
    VEC_EACH (clash, &replay->met.clashes) {
        if (!is_unordered_scatter(replay, clash->earlier, later))
            continue;
        if (repeats->count++ == 0) {
            repeats->site = program_site_at(program, instr->site);
            snprintf(repeats->text, sizeof repeats->text,
                     "%.140s and %.140s both store into %.160s",
                     program_task_text(program, clash->earlier.task).text,
                     program_task_text(program, later.task).text,
                     global_bytes_text(&program->tensors.items[tensor], clash->offset_bytes).text);
        }
        return;
    }
}

static bool replay_box(Replay *replay, const RoutineProof *proof, TaskAccess access,
                       const Argument *arg, Box box)
{
    const Instr *instr = &proof->routine->instrs[access.instr];
    const bool stores = access.kind == ACCESS_WRITE || access.kind == ACCESS_SCATTER;
    TaskAccess exact = access;
    exact.kind = stores ? ACCESS_WRITE : ACCESS_READ;
    box.offset_bytes += arg->offset_bytes;
    history_access(replay->histories[arg->tensor], &box, exact, stores, &replay->met);
    if (access.kind == ACCESS_SCATTER)
        look_for_repeat(replay, instr, access, arg->tensor);
    return stores || !replay->met.met_unwritten ||
           report_unwritten_workspace(proof, instr, access, arg->tensor,
                                      replay->met.unwritten_offset_bytes);
}

static bool replay_access(Replay *replay, uint32_t task_index, const ArgAccess *stated)
{
    const Program *program = replay->program;
    const Task *task = &program->tasks.items[task_index];
    const Argument *arg = program_arg(program, task, stated->arg);
    TaskAccess access = stated->access;
    access.task = task_index;
    const bool needs_writer =
        program->tensors.items[arg->tensor].role == ROLE_WORKSPACE && !program->allows_undefined;
    if (!replay->histories[arg->tensor] || (!needs_writer && access.kind != ACCESS_SCATTER))
        return true;
    const RoutineProof *proof = &replay->proofs[task->routine];
    const Instr *instr = &proof->routine->instrs[access.instr];
    if (instr->op != OP_INDEXED_MOVE || access.by_scalar)
        return replay_box(replay, proof, access, arg, stated->box);
    const ChosenRow *rows = row_log_at(replay->log, program, task_index, access.instr);
    for (int64_t step = 0; step < indexed_move_rows(instr); step++) {
        Box boxes[2];
        for (size_t i = 0, count = chosen_row_boxes(instr, rows, step, boxes); i < count; i++)
            if (!replay_box(replay, proof, access, arg, boxes[i]))
                return false;
    }
    return true;
}

// Returns whether there is anything to follow.
static bool open_histories(Replay *replay, const Footprint *footprints)
{
    const Program *program = replay->program;
    bool *is_indexed = program_indexed_tensors(program);
    PitchVote *votes = MEM_NEW(PitchVote, program->tensors.count);
    VEC_EACH (task, &program->tasks)
        VEC_EACH (stated, &footprints[task->routine].brief)
            pitch_vote(&votes[program_arg(program, task, stated->arg)->tensor], &stated->box);
    bool any = false;
    for (size_t i = 0; i < program->tensors.count; i++) {
        if (is_indexed[i] && !role_is_read_only(program->tensors.items[i].role))
            replay->histories[i] = history_new(&votes[i]);
        any |= replay->histories[i] != NULL;
    }
    free(votes);
    free(is_indexed);
    return any;
}

static bool replay_task(Replay *replay, const Footprint *footprints, uint32_t task)
{
    const Program *program = replay->program;
    const FusedTask *fused = program_fused_task(program, task);
    bool ok = true;
    if (!fused) {
        VEC_EACH (stated, &footprints[program->tasks.items[task].routine].all)
            ok = ok && replay_access(replay, task, stated);
    } else if (task == fused->first_task) {
        ArgAccesses accesses = fused_accesses(program, fused, footprints);
        VEC_EACH (stated, &accesses)
            ok = ok && replay_access(replay, stated->access.task, stated);
        VEC_FREE(&accesses);
    }
    return ok;
}

static bool replay_tasks(Replay *replay, const Footprint *footprints, Diag *diag)
{
    const Program *program = replay->program;
    replay->proofs = MEM_NEW(RoutineProof, program->routines.count);
    bool ok = true;
    for (size_t i = 0; ok && i < program->routines.count; i++) {
        RoutineProof *proof = &replay->proofs[i];
        *proof = (RoutineProof){
            .program = program, .routine = &program->routines.items[i], .diag = diag};
        ok = verify_instructions(proof) && verify_flags(proof);
    }
    ok = ok && fused_prove(&replay->fused, program, replay->proofs, diag);
    uint32_t *order = ok ? program_task_order(program, diag) : NULL;
    ok = order != NULL;
    if (ok) {
        replay->ancestry = ancestry_new(program, replay->proofs, order);
        for (size_t step = 0; ok && step < program->tasks.count; step++)
            ok = replay_task(replay, footprints, order[step]);
        ancestry_free(replay->ancestry);
    }
    free(order);
    fused_proofs_free(&replay->fused);
    for (size_t i = 0; i < program->routines.count; i++)
        proof_free(&replay->proofs[i]);
    free(replay->proofs);
    return ok;
}

bool program_verify_rows(const Program *program, const RowLog *log, RepeatedRows *repeats,
                         Diag *diag)
{
    *repeats = (RepeatedRows){0};
    if (!log->rows)
        return true;
    Replay replay = {.program = program,
                     .log = log,
                     .histories = MEM_NEW(History *, program->tensors.count),
                     .repeats = repeats};
    Footprint *footprints = MEM_NEW(Footprint, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++)
        footprints[i] = routine_footprint(&program->routines.items[i]);

    const bool ok = !open_histories(&replay, footprints) || replay_tasks(&replay, footprints, diag);

    for (size_t i = 0; i < program->routines.count; i++)
        footprint_free(&footprints[i]);
    for (size_t i = 0; i < program->tensors.count; i++)
        history_free(replay.histories[i]);
    free(footprints);
    free((void *)replay.histories);
    VEC_FREE(&replay.met.clashes);
    return ok;
}
