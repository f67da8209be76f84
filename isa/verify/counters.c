#include "isa/verify/counters.h"

enum { STOPPED_PARTS_SHOWN = 4 };

static const Instr *step_instr(const Pairing *pairing, PartStep step)
{
    return &pairing->play->parts[step.part].routine->instrs[step.instr];
}

static ShortText part_text(const Pairing *pairing, uint32_t part)
{
    return program_task_text(pairing->program, pairing->fused->first_task + part);
}

void fault_at_step(const Pairing *pairing, PartStep step, const char *kind)
{
    const Instr *instr = step_instr(pairing, step);
    diag_fault(pairing->diag, program_site_at(pairing->program, instr->site), kind, "%s in %s",
               instr_title(instr).text, part_text(pairing, step.part).text);
}

void cite_step(const Pairing *pairing, PartStep step)
{
    const Instr *instr = step_instr(pairing, step);
    diag_append(pairing->diag, "\n  %s: %s in %s",
                site_citation(program_site_at(pairing->program, instr->site)).text,
                instr_title(instr).text, part_text(pairing, step.part).text);
}

static void cite_part(const Pairing *pairing, uint32_t part)
{
    const Task *task = &pairing->program->tasks.items[pairing->fused->first_task + part];
    diag_append(pairing->diag, "\n  %s: %s",
                site_citation(program_site_at(pairing->program, task->site)).text,
                part_text(pairing, part).text);
}

// These are a routine's sets of one counter, or its waits for it.
typedef struct {
    uint32_t count;
    uint32_t found; // It is the one that was asked for, or else the last, or else NO_INDEX.
} Uses;

static Uses find_uses(const Routine *routine, Opcode op, CrossMode mode, uint32_t id, size_t wanted)
{
    Uses uses = {.found = NO_INDEX};
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *instr = &routine->instrs[i];
        if (instr->op != op || instr->id != id || (op == OP_CROSS_SET && instr->mode != mode))
            continue;
        if (uses.count++ <= wanted)
            uses.found = i;
    }
    return uses;
}

// Some part must set the counter in this mode.
static PartStep first_set(const FusedPlay *play, uint32_t receiver, CrossMode mode, uint32_t id)
{
    for (uint32_t part = 0;; part++) {
        const Uses sets = find_uses(play->parts[part].routine, OP_CROSS_SET, mode, id, 0);
        if (sets.count &&
            cross_set_reaches(play->chip, mode, play->parts[part].core, play->parts[receiver].core))
            return (PartStep){part, sets.found};
    }
}

// A wait names no mode, so it could take either's set.
static bool check_one_mode(const Pairing *pairing, uint32_t receiver, uint32_t id)
{
    const FusedPlay *play = pairing->play;
    const CrossMode first = played_counter_mode(&play->parts[receiver], id);
    for (CrossMode mode = first + 1; mode < CROSS_MODE_COUNT; mode++) {
        if (!set_has(play->parts[receiver].fed_ids[mode], id))
            continue;
        fault_at_step(pairing, first_set(play, receiver, mode, id), FAULT_ILLEGAL);
        diag_append(pairing->diag, " reaches a counter of %s that is set in another mode by",
                    part_text(pairing, receiver).text);
        cite_step(pairing, first_set(play, receiver, first, id));
        return diag_append(pairing->diag, "; use another id for each mode");
    }
    return true;
}

static PartStep stop_of(const FusedPlay *play, uint32_t part)
{
    return (PartStep){part, played_next_instr(&play->parts[part])};
}

// Returns a sender that has yet to make the set that a stopped part needs, or NO_INDEX if the
// counter has no sender.
static uint32_t late_sender(const Pairing *pairing, uint32_t receiver)
{
    const FusedPlay *play = pairing->play;
    const uint32_t id = step_instr(pairing, stop_of(play, receiver))->id;
    for (uint32_t sender = 0; sender < play->part_count; sender++) {
        const IndexVec *sets = played_sets(play, sender, receiver, id);
        if (sets && sets->count <= play->parts[receiver].waits[id].count)
            return sender;
    }
    return NO_INDEX;
}

// Says why a stopped part's counter stays at 0. Returns the part that must move first, or NO_INDEX
// if none could help.
static uint32_t explain_stop(const Pairing *pairing, uint32_t receiver)
{
    const FusedPlay *play = pairing->play;
    const PlayedPart *part = &play->parts[receiver];
    const uint32_t id = step_instr(pairing, stop_of(play, receiver))->id;
    const uint32_t sender = late_sender(pairing, receiver);
    if (sender == NO_INDEX) {
        diag_append(pairing->diag, ", and no cross_set of id %" PRIu32 " reaches its core", id);
        return NO_INDEX;
    }
    const CrossMode mode = played_counter_mode(part, id);
    const size_t passed = part->waits[id].count;
    const Uses sets = find_uses(play->parts[sender].routine, OP_CROSS_SET, mode, id, passed);
    const Uses waits = find_uses(part->routine, OP_CROSS_WAIT, mode, id, passed);
    diag_append(pairing->diag, " (wait %zu of %" PRIu32 ")", passed + 1, waits.count);
    if (sets.count == 0)
        cite_part(pairing, sender);
    else
        cite_step(pairing, (PartStep){sender, sets.found});
    // Where a set is missing, later ones hide it by serving the waits before theirs.
    if (sets.count < waits.count) {
        diag_append(pairing->diag,
                    " sets that counter only %" PRIu32
                    " times; add the missing cross_set, or remove a wait",
                    sets.count);
        return NO_INDEX;
    }
    diag_append(pairing->diag, " would release it, but is behind");
    return sender;
}

// Follows who waits for whom, until a set is missing or the chain comes round.
static bool report_deadlock(const Pairing *pairing, uint32_t part)
{
    uint32_t shown[STOPPED_PARTS_SHOWN];
    fault_at_step(pairing, stop_of(pairing->play, part), FAULT_DEADLOCK);
    diag_append(pairing->diag, " waits for ever");
    for (size_t count = 0; count < STOPPED_PARTS_SHOWN; count++) {
        shown[count] = part;
        part = explain_stop(pairing, part);
        if (part == NO_INDEX)
            return false;
        cite_step(pairing, stop_of(pairing->play, part));
        for (size_t i = 0; i <= count; i++)
            if (shown[i] == part)
                return diag_append(pairing->diag, ", which closes the cycle");
    }
    return false;
}

static bool check_none_left(const Pairing *pairing, uint32_t receiver, uint32_t id)
{
    const FusedPlay *play = pairing->play;
    const IndexVec *waits = &play->parts[receiver].waits[id];
    for (uint32_t sender = 0; sender < play->part_count; sender++) {
        const IndexVec *sets = played_sets(play, sender, receiver, id);
        if (!sets || sets->count == waits->count)
            continue;
        fault_at_step(pairing, (PartStep){sender, sets->items[waits->count]}, FAULT_LEFTOVER);
        diag_append(pairing->diag,
                    " is set %zu of %zu, and no cross_wait takes it, so it would leak into the "
                    "next task",
                    waits->count + 1, sets->count);
        if (waits->count == 0) {
            cite_part(pairing, receiver);
            return diag_append(pairing->diag, " never waits for that counter");
        }
        cite_step(pairing, (PartStep){receiver, VEC_LAST(waits)});
        return diag_append(pairing->diag, " is the last wait for that counter");
    }
    return true;
}

static bool check_each_counter(const Pairing *pairing,
                               bool (*check)(const Pairing *, uint32_t part, uint32_t id))
{
    const FusedPlay *play = pairing->play;
    for (uint32_t part = 0; part < play->part_count; part++)
        for (uint32_t id = 0; id < play->chip->counter_ids; id++)
            if (played_counter_mode(&play->parts[part], id) != CROSS_MODE_COUNT &&
                !check(pairing, part, id))
                return false;
    return true;
}

bool verify_counters(const Pairing *pairing)
{
    if (!check_each_counter(pairing, check_one_mode))
        return false;
    for (uint32_t part = 0; part < pairing->play->part_count; part++)
        if (stop_of(pairing->play, part).instr != NO_INDEX)
            return report_deadlock(pairing, part);
    return check_each_counter(pairing, check_none_left);
}
