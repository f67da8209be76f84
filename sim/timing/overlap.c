#include "sim/timing/overlap.h"

// Each pipe of the earlier task has one more than its last micro-op that conflicts, or 0 if none
// does.
typedef struct {
    uint32_t after[PIPE_COUNT];
} Needs;

static int64_t shift_bytes(const Overlaps *overlaps, Placement placement, Space space)
{
    return placement.upper_halves >> space & 1U ? overlaps->chip->buffer_bytes[space] / 2 : 0;
}

// Fills `needs`, by micro-op of the later routine.
static void find_needs(const Overlaps *overlaps, Placement earlier, Placement later, Needs *needs)
{
    const DecodedRoutine *old_code = &overlaps->routines[earlier.routine];
    size_t first = 0;
    VEC_EACH (mine, &overlaps->routines[later.routine].ranges) {
        const int64_t shift =
            shift_bytes(overlaps, later, mine->space) - shift_bytes(overlaps, earlier, mine->space);
        const int64_t low_byte = mine->low_byte + shift, end_byte = mine->end_byte + shift;
        for (size_t i = first; i < old_code->ranges.count; i++) {
            const LocalRange *old = &old_code->ranges.items[i];
            if (old->space > mine->space ||
                (old->space == mine->space && old->low_byte >= end_byte))
                break;
            if (old->space < mine->space || old->end_byte <= low_byte) {
                first += i == first; // Both lists ascend, so nothing later reaches this one either.
            } else if (old->writes || mine->writes) {
                uint32_t *after = &needs[mine->first_uop].after[old->pipe];
                if (*after <= old->last_uop)
                    *after = old->last_uop + 1;
            }
        }
    }
}

// Pipes are in order, so a need that an earlier micro-op of the pipe has already covered is
// dropped.
static const MarkWait *list_waits(Overlaps *overlaps, const DecodedRoutine *old_code,
                                  const DecodedRoutine *code, const Needs *needs, Pipe pipe)
{
    VEC(MarkWait) list = {0};
    Needs covered = {0};
    for (uint32_t uop = 0; uop < code->uops.count; uop++) {
        if (!code->uops.items[uop].first_touch || code->uops.items[uop].pipe != pipe)
            continue;
        for (Pipe other = 0; other < PIPE_COUNT; other++) {
            const uint32_t after = needs[uop].after[other];
            if (after > covered.after[other]) {
                covered.after[other] = after;
                const MicroOp *last = &old_code->uops.items[after - 1];
                VEC_PUSH(&list, (MarkWait){uop, last->mark,
                                           unit_flag_lead_cycles(last, &code->uops.items[uop])});
            }
        }
    }
    VEC_PUSH(&list, (MarkWait){NO_INDEX, NO_INDEX, 0});
    const MarkWait *kept = arena_copy(&overlaps->arena, list.items, list.count, sizeof(MarkWait));
    VEC_FREE(&list);
    return kept;
}

MarkWaits overlaps_find(Overlaps *overlaps, Placement earlier, Placement later)
{
    // Only the distance between the two matters.
    const uint32_t both_upper = earlier.upper_halves & later.upper_halves;
    earlier.upper_halves &= ~both_upper;
    later.upper_halves &= ~both_upper;

    const Placement key[] = {earlier, later};
    uint32_t *index = map_entry(&overlaps->index, key, sizeof key);
    if (*index == NO_INDEX) {
        const DecodedRoutine *old_code = &overlaps->routines[earlier.routine];
        const DecodedRoutine *code = &overlaps->routines[later.routine];
        Needs *needs = MEM_NEW(Needs, code->uops.count);
        find_needs(overlaps, earlier, later, needs);
        MarkWaits waits;
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
            waits.by_pipe[pipe] = list_waits(overlaps, old_code, code, needs, pipe);
        free(needs);
        *index = (uint32_t)overlaps->known.count;
        VEC_PUSH(&overlaps->known, waits);
    }
    return overlaps->known.items[*index];
}

void overlaps_free(Overlaps *overlaps)
{
    VEC_FREE(&overlaps->known);
    map_free(&overlaps->index);
    arena_free(&overlaps->arena);
}
