#include "isa/verify/fused_proof.h"

#include "isa/verify/counters.h"

// Returns what each part has certainly done by a time of `part`'s own.
static Clock *seen_at(const FusedProof *proof, uint32_t part, const Clock *own)
{
    return &proof->parts[part].seen[(size_t)own->cross_waits * proof->fused->part_count];
}

static const Clock *clock_of(const FusedProof *proof, PartStep step)
{
    return &proof->parts[step.part].own.clocks[step.instr];
}

static const Instr *instr_of(const FusedProof *proof, PartStep step)
{
    return &proof->parts[step.part].own.routine->instrs[step.instr];
}

// ---- What the counters order

static void learn_from_set(const FusedProof *proof, PartStep set, Clock *seen)
{
    Clock fired = *clock_of(proof, set);
    const Clock *passed_on = seen_at(proof, set.part, &fired);
    for (uint32_t part = 0; part < proof->fused->part_count; part++)
        clock_merge(&seen[part], &passed_on[part]);
    fired.ended_below[instr_of(proof, set)->pipe] = set.instr + 1;
    clock_merge(&seen[set.part], &fired);
}

// The wait is the counter's nth, counting from 0.
static void pass_wait(const FusedProof *proof, const FusedPlay *play, PartStep wait, size_t nth)
{
    const uint32_t count = play->part_count;
    Clock *seen = seen_at(proof, wait.part, clock_of(proof, wait));
    memcpy(seen, seen - count, count * sizeof *seen);
    for (uint32_t sender = 0; sender < count; sender++) {
        const IndexVec *sets = played_sets(play, sender, wait.part, instr_of(proof, wait)->id);
        if (sets)
            learn_from_set(proof, (PartStep){sender, sets->items[nth]}, seen);
    }
}

static void wind_clocks(const FusedProof *proof, const FusedPlay *play)
{
    uint32_t(*passed)[MAX_COUNTER_IDS] =
        (void *)MEM_NEW(uint32_t, (size_t)play->part_count * MAX_COUNTER_IDS);
    VEC_EACH (step, &play->steps) {
        const Instr *instr = instr_of(proof, *step);
        if (instr->op == OP_CROSS_WAIT)
            pass_wait(proof, play, *step, passed[step->part][instr->id]++);
        const RoutineProof *own = &proof->parts[step->part].own;
        Clock *clock = &own->clocks[step->instr];
        clock_merge(clock, &seen_at(proof, step->part, clock)[step->part]);
        if (instr->op == OP_INDEXED_MOVE) {
            clock = &own->issue_clocks[step->instr];
            clock_merge(clock, &seen_at(proof, step->part, clock)[step->part]);
        }
    }
    free(passed);
}

bool fused_orders(const FusedProofs *proofs, TaskAccess earlier, TaskAccess later)
{
    const FusedTask *fused = program_fused_task(proofs->program, later.task);
    const FusedProof *proof =
        &proofs->distinct.items[proofs->of_fused.items[fused - proofs->program->fused.items]];
    const uint32_t from = earlier.task - fused->first_task, to = later.task - fused->first_task;
    if (from == to)
        return proof_orders(&proof->parts[to].own, earlier, later);
    const Clock *seen = &seen_at(proof, to, proof_clock(&proof->parts[to].own, later))[from];
    // The scalar unit has finished a read once it has issued anything after it, to any pipe.
    const bool any_pipe = earlier.by_scalar && earlier.kind == ACCESS_READ;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        if ((any_pipe || pipe == proof_pipe(&proof->parts[from].own, earlier)) &&
            earlier.instr < seen->ended_below[pipe])
            return true;
    return false;
}

// ---- What must be ordered for the counters to work

// A counter cannot tell its sets apart, so the nth wait has the nth set only if none overtakes.
static bool check_sets_in_order(const FusedProof *proof, const Pairing *pairing, uint32_t sender,
                                const IndexVec *sets)
{
    for (size_t nth = 1; nth < sets->count; nth++) {
        const PartStep first = {sender, sets->items[nth - 1]}, second = {sender, sets->items[nth]};
        if (first.instr < clock_of(proof, second)->ended_below[instr_of(proof, first)->pipe])
            continue;
        fault_at_step(pairing, second, FAULT_RACE);
        diag_append(pairing->diag, " may fire first, and release the cross_wait that is meant for");
        cite_step(pairing, first);
        return diag_append(pairing->diag, "; use another id for each pipe");
    }
    return true;
}

static bool check_room(const FusedProof *proof, const Pairing *pairing, uint32_t sender,
                       uint32_t receiver, uint32_t id)
{
    const IndexVec *sets = played_sets(pairing->play, sender, receiver, id);
    const size_t limit = (size_t)pairing->play->chip->counter_limit;
    for (size_t nth = limit; sets && nth < sets->count; nth++) {
        const PartStep set = {sender, sets->items[nth]};
        const PartStep wait = {receiver,
                               pairing->play->parts[receiver].waits[id].items[nth - limit]};
        const Clock *own = clock_of(proof, set);
        const Clock *seen = sender == receiver ? own : &seen_at(proof, sender, own)[receiver];
        if (seen->cross_waits >= clock_of(proof, wait)->cross_waits)
            continue;
        fault_at_step(pairing, set, FAULT_OVERFLOW);
        diag_append(pairing->diag,
                    " may make %zu sets that no wait has taken, and a counter holds %zu. It is set "
                    "%zu, and nothing makes it wait for",
                    limit + 1, limit, nth + 1);
        cite_step(pairing, wait);
        return diag_append(pairing->diag,
                           ", wait %zu; make the sender wait for a flag that comes back",
                           nth - limit + 1);
    }
    return true;
}

static bool check_counter_use(const FusedProof *proof, const Pairing *pairing)
{
    const FusedPlay *play = pairing->play;
    for (uint32_t part = 0; part < play->part_count; part++) {
        for (uint32_t id = 0; id < play->chip->counter_ids; id++) {
            for (CrossMode mode = 0; mode < CROSS_MODE_COUNT; mode++)
                if (!check_sets_in_order(proof, pairing, part, &play->parts[part].sets[mode][id]))
                    return false;
            for (uint32_t receiver = 0; receiver < play->part_count; receiver++)
                if (!check_room(proof, pairing, part, receiver, id))
                    return false;
        }
    }
    return true;
}

// ---- One proof for each distinct fused task

typedef struct {
    FusedProofs *proofs;
    const RoutineProof *routines;
    Diag *diag;
    Map index; // It leads from describe's key to an entry of `distinct`.
    MemoryBudget budget;
    int64_t clock_count;
} Prover;

static Clock *copy_clocks(const Clock *clocks, uint32_t count)
{
    return clocks ? memcpy(MEM_NEW(Clock, count), clocks, count * sizeof *clocks) : NULL;
}

static bool open_part(Prover *prover, FusedProof *proof, uint32_t number, const PlayedPart *played)
{
    const Program *program = prover->proofs->program;
    const Task *task = &program->tasks.items[proof->fused->first_task + number];
    size_t rows = 1;
    for (uint32_t id = 0; id < MAX_COUNTER_IDS; id++)
        rows += played->waits[id].count;
    const size_t seen_count = rows * proof->fused->part_count;
    const uint32_t instr_count = played->routine->instr_count;
    prover->clock_count += (int64_t)(seen_count + instr_count);
    if (!memory_budget_allows(&prover->budget, prover->clock_count * (int64_t)sizeof(Clock),
                              program_site_at(program, task->site), "proving such fused tasks",
                              "fuse fewer cores, or wait less often", prover->diag))
        return false;
    PartProof *part = &proof->parts[number];
    part->own = prover->routines[task->routine];
    part->own.clocks = copy_clocks(part->own.clocks, instr_count);
    part->own.issue_clocks = copy_clocks(part->own.issue_clocks, instr_count);
    part->seen = MEM_NEW(Clock, seen_count);
    return true;
}

static bool prove(Prover *prover, const FusedTask *fused)
{
    FusedProofs *proofs = prover->proofs;
    VEC_PUSH(&proofs->distinct, (FusedProof){fused, MEM_NEW(PartProof, fused->part_count)});
    FusedProof *proof = &VEC_LAST(&proofs->distinct);
    FusedPlay play = fused_play(proofs->program, fused);
    const Pairing pairing = {proofs->program, fused, &play, prover->diag};
    bool ok = verify_counters(&pairing);
    for (uint32_t part = 0; ok && part < fused->part_count; part++)
        ok = open_part(prover, proof, part, &play.parts[part]);
    if (ok)
        wind_clocks(proof, &play);
    ok = ok && check_counter_use(proof, &pairing);
    fused_play_free(&play);
    return ok;
}

// A proof depends only on the routines, and on which parts share a group.
static void describe(const Program *program, const FusedTask *fused, IndexVec *key)
{
    const uint32_t home = core_group(&program->chip, task_core(program, fused->first_task));
    key->count = 0;
    for (uint32_t task = fused->first_task; task < fused_end_task(fused); task++) {
        VEC_PUSH(key, program->tasks.items[task].routine);
        VEC_PUSH(key, core_group(&program->chip, task_core(program, task)) - home);
    }
}

bool fused_prove(FusedProofs *proofs, const Program *program, const RoutineProof *routines,
                 Diag *diag)
{
    proofs->program = program;
    Prover prover = {.proofs = proofs, .routines = routines, .diag = diag};
    IndexVec key = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < program->fused.count; i++) {
        describe(program, &program->fused.items[i], &key);
        uint32_t *known = map_entry(&prover.index, key.items, key.count * sizeof *key.items);
        if (*known == NO_INDEX) {
            *known = (uint32_t)proofs->distinct.count;
            ok = prove(&prover, &program->fused.items[i]);
        }
        VEC_PUSH(&proofs->of_fused, *known);
    }
    VEC_FREE(&key);
    map_free(&prover.index);
    return ok;
}

void fused_proofs_free(FusedProofs *proofs)
{
    VEC_EACH (proof, &proofs->distinct) {
        for (PartProof *part = proof->parts; part != proof->parts + proof->fused->part_count;
             part++) {
            free(part->own.clocks);
            free(part->own.issue_clocks);
            free(part->seen);
        }
        free(proof->parts);
    }
    VEC_FREE(&proofs->distinct);
    VEC_FREE(&proofs->of_fused);
}
