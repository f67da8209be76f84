// This pass pairs each wait_flag with its set_flag, and works out what those pairs and the barriers
// order.
#include "isa/analysis/order.h"
#include "isa/verify/verifier.h"

// Returns an entry of NO_INDEX for each flag.
static uint32_t *new_flag_table(const Routine *routine)
{
    const size_t count = routine_flag_count(routine);
    return memset(MEM_NEW(uint32_t, count), 0xFF, count * sizeof(uint32_t));
}

// Returns the first set_flag at or after `from` of the flag that `wait` needs, or NULL.
static const Instr *find_set(const Routine *routine, const Instr *wait, uint32_t from)
{
    for (const Instr *set = &routine->instrs[from]; set != routine->instrs + routine->instr_count;
         set++)
        if (set->op == OP_SET_FLAG && instr_flag(set) == instr_flag(wait))
            return set;
    return NULL;
}

static void append_reason_for_wait(const RoutineProof *proof, const Standstill *standstill,
                                   const Instr *wait)
{
    const Routine *routine = proof->routine;
    const uint32_t held = standstill->waiting[wait->pipe];
    const uint32_t first_not_run = held != NO_INDEX ? held : standstill->unissued;
    const Instr *set = first_not_run == NO_INDEX ? NULL : find_set(routine, wait, first_not_run);
    if (!set)
        diag_append(proof->diag, ", and no `set_flag %s, %s, %" PRIu32 "` is left to set it",
                    pipe_names[wait->pipe], pipe_names[wait->to_pipe], wait->id);
    else
        diag_append(proof->diag, "; the next set_flag for it, at %s, %s",
                    site_citation(instr_site(proof, set)).text,
                    held != NO_INDEX ? "is behind another wait" : "is never issued");
}

static void append_reason_for_stall(const RoutineProof *proof, const Instr *unissued)
{
    const Pipe pipe = instr_pipe(unissued);
    diag_append(proof->diag, "\n  %s: issue stops at %s, ",
                site_citation(instr_site(proof, unissued)).text, instr_title(unissued).text);
    if (pipe == PIPE_ALL)
        diag_append(proof->diag, "which waits for every pipe");
    else
        diag_append(proof->diag, "because the queue of pipe %s is full at %" PRId64 " instructions",
                    pipe_names[pipe], proof->program->chip.queue_depth[pipe]);
}

static void append_reason_for_hold(const RoutineProof *proof, const Instr *holder)
{
    diag_append(proof->diag,
                "\n  %s: issue stops at %s, which holds the scalar unit until it has %s",
                site_citation(instr_site(proof, holder)).text, instr_title(holder).text,
                holder->op == OP_INDEXED_MOVE ? "sent its rows" : "passed");
}

static uint32_t count_uses(const Routine *routine, const Instr *wait, Opcode op)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < routine->instr_count; i++)
        count += routine->instrs[i].op == op && instr_flag(&routine->instrs[i]) == instr_flag(wait);
    return count;
}

// Where a set_flag is missing, later ones hide it by serving the waits before theirs.
static void append_shortage(const RoutineProof *proof, const Standstill *standstill)
{
    for (size_t pipe = 0; pipe < PIPE_COUNT; pipe++) {
        if (standstill->waiting[pipe] == NO_INDEX)
            continue;
        const Instr *wait = &proof->routine->instrs[standstill->waiting[pipe]];
        const uint32_t waits = count_uses(proof->routine, wait, OP_WAIT_FLAG);
        const uint32_t sets = count_uses(proof->routine, wait, OP_SET_FLAG);
        if (sets > 0 && sets < waits)
            diag_append(proof->diag,
                        "\n  the routine has %" PRIu32 " of `%s` and only %" PRIu32
                        " set_flag for them: add the missing one, or remove a wait",
                        waits, instr_title(wait).text, sets);
    }
}

// The earliest wait comes first, since the others usually follow from it.
static bool report_deadlock(const RoutineProof *proof, const Standstill *standstill)
{
    const Routine *routine = proof->routine;
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *wait = &routine->instrs[i];
        if (wait->op != OP_WAIT_FLAG || standstill->waiting[wait->to_pipe] != i)
            continue;
        if (diag_ok(proof->diag))
            diag_fault(proof->diag, instr_site(proof, wait), FAULT_DEADLOCK, "%s", "");
        else
            diag_append(proof->diag, "\n  %s: ", site_citation(instr_site(proof, wait)).text);
        diag_append(proof->diag, "pipe %s waits for ever for pipe %s at %s",
                    pipe_names[wait->to_pipe], pipe_names[wait->pipe], instr_title(wait).text);
        append_reason_for_wait(proof, standstill, wait);
    }
    if (standstill->unissued != NO_INDEX && standstill->holder != NO_INDEX)
        append_reason_for_hold(proof, &routine->instrs[standstill->holder]);
    else if (standstill->unissued != NO_INDEX)
        append_reason_for_stall(proof, &routine->instrs[standstill->unissued]);
    append_shortage(proof, standstill);
    return false;
}

// Advances what the pipes know past one instruction, and returns the instruction's own clock.
static Clock step_clocks(Clock known[PIPE_COUNT], const Instr *instr, uint32_t index,
                         const Clock *of_its_set)
{
    const Pipe pipe = instr_pipe(instr);
    Clock clock = {.cross_waits = known[PIPE_S].cross_waits};
    if (pipe == PIPE_ALL) {
        for (size_t p = 0; p < PIPE_COUNT; p++)
            clock.ended_below[p] = index;
        for (size_t p = 0; p < PIPE_COUNT && instr->op == OP_BARRIER; p++)
            known[p] = clock;
        return clock;
    }
    if (instr->op == OP_WAIT_FLAG)
        clock_merge(&known[pipe], of_its_set);
    if (instr->op == OP_BARRIER)
        known[pipe].ended_below[pipe] = index;
    known[pipe].cross_waits += instr->op == OP_CROSS_WAIT;
    clock = known[pipe];
    // These fire late, without holding up what follows them on their own pipe.
    if (instr->op == OP_SET_FLAG || instr->op == OP_SIGNAL || instr->op == OP_CROSS_SET)
        clock.ended_below[pipe] = index;
    return clock;
}

static bool report_leftover(const RoutineProof *proof, const uint32_t *pending)
{
    const Routine *routine = proof->routine;
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *set = &routine->instrs[i];
        if (set->op == OP_SET_FLAG && pending[instr_flag(set)] == i)
            return instr_fault(proof, set, FAULT_LEFTOVER,
                               "no wait_flag clears it before routine '%s' ends, so it would leak "
                               "into the core's next task",
                               routine->name);
    }
    return true;
}

// Finds, for each instruction, the last wait of the scalar unit before it, or NO_INDEX.
static uint32_t *find_scalar_waits(const Routine *routine)
{
    uint32_t *waits = MEM_NEW(uint32_t, routine->instr_count), last = NO_INDEX;
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        waits[i] = last;
        if (instr_is_scalar_wait(&routine->instrs[i]))
            last = i;
    }
    return waits;
}

// What the scalar unit has waited for is over before any later instruction is even issued.
static bool wind_clocks(RoutineProof *proof, uint32_t *pending, const uint32_t *scalar_waits)
{
    const Routine *routine = proof->routine;
    Clock known[PIPE_COUNT] = {0};
    for (uint32_t step = 0; step < routine->instr_count; step++) {
        const uint32_t index = proof->order[step];
        const Instr *instr = &routine->instrs[index];
        const Clock *of_its_set = NULL;
        if (instr_uses_flag(instr)) {
            uint32_t *set = &pending[instr_flag(instr)];
            if (instr->op == OP_SET_FLAG && *set != NO_INDEX)
                return instr_fault(proof, &routine->instrs[*set], FAULT_SET_TWICE,
                                   "it is set again at %s with no wait_flag between the two; add "
                                   "one, or use another id",
                                   site_citation(instr_site(proof, instr)).text);
            of_its_set = instr->op == OP_WAIT_FLAG ? &proof->clocks[*set] : NULL;
            *set = instr->op == OP_SET_FLAG ? index : NO_INDEX;
        }
        if (scalar_waits[index] != NO_INDEX && instr_pipe(instr) != PIPE_ALL)
            clock_merge(&known[instr_pipe(instr)], &proof->clocks[scalar_waits[index]]);
        if (instr->op == OP_INDEXED_MOVE) {
            if (!proof->issue_clocks)
                proof->issue_clocks = MEM_NEW(Clock, routine->instr_count);
            proof->issue_clocks[index] = known[PIPE_S];
        }
        proof->clocks[index] = step_clocks(known, instr, index, of_its_set);
    }
    return report_leftover(proof, pending);
}

bool verify_flags(RoutineProof *proof)
{
    const Routine *routine = proof->routine;
    proof->order = MEM_NEW(uint32_t, routine->instr_count);
    proof->clocks = MEM_NEW(Clock, routine->instr_count);
    Standstill standstill;
    if (!routine_play(routine, proof->program->chip.queue_depth, proof->order, &standstill))
        return report_deadlock(proof, &standstill);
    uint32_t *pending = new_flag_table(routine);
    uint32_t *scalar_waits = find_scalar_waits(routine);
    const bool ok = wind_clocks(proof, pending, scalar_waits);
    free(scalar_waits);
    free(pending);
    return ok;
}

bool verify_flag_reuse(const RoutineProof *proof)
{
    const Routine *routine = proof->routine;
    uint32_t *last_waits = new_flag_table(routine);
    bool ok = true;
    for (uint32_t step = 0; ok && step < routine->instr_count; step++) {
        const uint32_t index = proof->order[step];
        const Instr *instr = &routine->instrs[index];
        if (!instr_uses_flag(instr))
            continue;
        uint32_t *wait = &last_waits[instr_flag(instr)];
        if (instr->op == OP_WAIT_FLAG)
            *wait = index;
        else if (*wait != NO_INDEX &&
                 !proof_orders(proof, ordering_access(proof, *wait), ordering_access(proof, index)))
            ok = instr_fault(proof, instr, FAULT_SET_TWICE,
                             "pipe %s may get here before pipe %s has cleared the flag at %s; use "
                             "another id, or make %s wait for a flag that %s sets after that line",
                             pipe_names[instr->pipe], pipe_names[instr->to_pipe],
                             site_citation(instr_site(proof, &routine->instrs[*wait])).text,
                             pipe_names[instr->pipe], pipe_names[instr->to_pipe]);
    }
    free(last_waits);
    return ok;
}
