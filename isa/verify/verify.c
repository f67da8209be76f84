// This file runs the verifier's passes in order, and checks each task by itself.
#include "isa/verify/verify.h"

#include "isa/analysis/order.h"
#include "isa/verify/fused_parts.h"
#include "isa/verify/task_races.h"

#include <assert.h>

static bool verify_tensors_fit(const Program *program, Diag *diag)
{
    int64_t total_bytes = 0;
    VEC_EACH (tensor, &program->tensors) {
        total_bytes = add_saturating(total_bytes, tensor_bytes(&tensor->type));
        if (total_bytes > program->chip.hbm_bytes)
            return diag_invalid(diag, tensor->site,
                                "with '%s' the tensors take %" PRId64
                                " bytes, over the limit of the chip's HBM, %" PRId64,
                                tensor->name, total_bytes, program->chip.hbm_bytes);
    }
    return true;
}

static bool verify_routines(const Program *program, RoutineProof *proofs, Diag *diag)
{
    for (size_t i = 0; i < program->routines.count; i++) {
        RoutineProof *proof = &proofs[i];
        *proof = (RoutineProof){
            .program = program, .routine = &program->routines.items[i], .diag = diag};
        if (!verify_instructions(proof) || !verify_flags(proof))
            return false;
        // Other cores may order a part's own accesses, so those are checked with its fused task.
        if (!proof->first_crossing && !verify_local_accesses(proof))
            return false;
    }
    return true;
}

static bool cite_task(const RoutineProof *proof, uint32_t index)
{
    const Program *program = proof->program;
    const Site site = program_site_at(program, program->tasks.items[index].site);
    return diag_append(proof->diag, "\n  %s: in %s", site_citation(site).text,
                       program_task_text(program, index).text);
}

static bool verify_argument(const RoutineProof *proof, uint32_t task_index, uint32_t arg_index)
{
    const Program *program = proof->program;
    const Task *task = &program->tasks.items[task_index];
    const Argument *arg = program_arg(program, task, arg_index);
    assert(arg->tensor < program->tensors.count);
    const Tensor *tensor = &program->tensors.items[arg->tensor];
    const ArgDemand *demand = &proof->demands[arg_index];
    const Instr *instrs = proof->routine->instrs;
    const int64_t size_bytes = tensor_bytes(&tensor->type);
    const Site site = program_site_at(program, task->site);

    if (arg->offset_bytes < 0 || arg->offset_bytes > size_bytes)
        return diag_fault(proof->diag, site, FAULT_BOUNDS,
                          "an argument of %s starts at byte %" PRId64
                          " of tensor '%s', which has %" PRId64,
                          program_task_text(program, task_index).text, arg->offset_bytes,
                          tensor->name, size_bytes);
    if (demand->size_bytes > size_bytes - arg->offset_bytes)
        instr_fault(proof, &instrs[demand->furthest], FAULT_BOUNDS,
                    "it reaches byte %" PRId64 " of tensor '%s', which has only %" PRId64,
                    arg->offset_bytes + demand->size_bytes - 1, tensor->name, size_bytes);
    else if (arg->offset_bytes % demand->alignment_bytes)
        instr_fault(proof, &instrs[demand->widest], FAULT_ALIGNMENT,
                    "its argument starts at byte %" PRId64
                    " of tensor '%s', which must be a multiple of %" PRId64,
                    arg->offset_bytes, tensor->name, demand->alignment_bytes);
    else if (demand->writer != NO_INDEX && role_is_read_only(tensor->role))
        instr_fault(proof, &instrs[demand->writer], FAULT_ILLEGAL,
                    "it writes the %s '%s', which is read-only; declare it as inout",
                    role_names[tensor->role], tensor->name);
    else
        return true;
    return cite_task(proof, task_index);
}

static bool verify_core(const Program *program, uint32_t index, Diag *diag)
{
    const Task *task = &program->tasks.items[index];
    const CoreKind kind = program_routine(program, task)->core_kind;
    const Site site = program_site_at(program, task->site);
    if (task->core == NO_INDEX)
        return program->scheduler != SCHED_STATIC ||
               diag_fault(diag, site, FAULT_TASK,
                          "%s names no core, which the static scheduler needs",
                          program_task_text(program, index).text);
    return task->core < program->chip.cores[kind] ||
           diag_fault(diag, site, FAULT_TASK, "%s: the chip has %s cores 0 to %" PRId64,
                      program_task_text(program, index).text, core_kind_names[kind],
                      program->chip.cores[kind] - 1);
}

static bool verify_dependency(const Program *program, uint32_t index, const Dependency *dep,
                              Diag *diag)
{
    assert(dep->task < program->tasks.count);
    const Task *awaited = &program->tasks.items[dep->task];
    const Routine *routine = program_routine(program, awaited);
    return dep->signal <= routine->signal_count ||
           diag_fault(diag, program_site_at(program, program->tasks.items[index].site),
                      FAULT_DEADLOCK,
                      "%s waits for ever for signal %" PRIu32
                      " of %s at %s, whose routine '%s' gives %" PRIu32,
                      program_task_text(program, index).text, dep->signal,
                      program_task_text(program, dep->task).text,
                      site_citation(program_site_at(program, awaited->site)).text, routine->name,
                      routine->signal_count);
}

static bool verify_tasks(const Program *program, const RoutineProof *proofs, Diag *diag)
{
    for (uint32_t i = 0; i < program->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        assert(task->routine < program->routines.count && task->label < program->labels.count);
        assert(i == 0 || task->window >= task[-1].window);
        if (!verify_core(program, i, diag))
            return false;
        for (uint32_t arg = 0; arg < program_routine(program, task)->arg_count; arg++)
            if (!verify_argument(&proofs[task->routine], i, arg))
                return false;
        if (!verify_copies(&proofs[task->routine], task))
            return cite_task(&proofs[task->routine], i);
        for (uint32_t dep = 0; dep < task->dep_count; dep++)
            if (!verify_dependency(program, i, program_dep(program, task, dep), diag))
                return false;
    }
    return true;
}

static bool verify_task_ordering(const Program *program, const RoutineProof *proofs,
                                 const FusedProofs *fused, Diag *diag)
{
    uint32_t *order = program_task_order(program, diag);
    const bool ok = order && verify_global_accesses(program, proofs, fused, order, diag);
    free(order);
    return ok;
}

static bool verify_each_part(const FusedProofs *fused, bool (*verify)(const RoutineProof *))
{
    VEC_EACH (proof, &fused->distinct)
        for (uint32_t part = 0; part < proof->fused->part_count; part++)
            if (proof->parts[part].own.first_crossing && !verify(&proof->parts[part].own))
                return false;
    return true;
}

bool program_verify(const Program *program, Diag *diag)
{
    RoutineProof *proofs = MEM_NEW(RoutineProof, program->routines.count);
    FusedProofs fused = {0};
    bool ok = verify_tensors_fit(program, diag) && verify_routines(program, proofs, diag) &&
              verify_tasks(program, proofs, diag) && verify_fused_parts(program, proofs, diag) &&
              fused_prove(&fused, program, proofs, diag) &&
              verify_each_part(&fused, verify_local_accesses) &&
              verify_task_ordering(program, proofs, &fused, diag);
    // A missing pair of flags often causes this too, but the race that it leaves explains more.
    for (size_t i = 0; ok && i < program->routines.count; i++)
        ok = proofs[i].first_crossing || verify_flag_reuse(&proofs[i]);
    ok = ok && verify_each_part(&fused, verify_flag_reuse);

    fused_proofs_free(&fused);
    for (size_t i = 0; i < program->routines.count; i++)
        proof_free(&proofs[i]);
    free(proofs);
    return ok;
}
