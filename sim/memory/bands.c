#include "sim/memory/bands.h"

// Gives the sets the band's last uses, with these flags.
static void file_uses(const Band *band, Use flags)
{
    Use *const *last_uses = band->last_uses;
    const int32_t count = last_uses ? band->lines.count : 0;
    for (int32_t i = 0; i < count; i += CACHE_LINE_BYTES / (int32_t)sizeof(Use *))
        __builtin_prefetch((const void *)&last_uses[i]);
    Use use = band->first_use | flags;
    for (int32_t i = 0; i < count; i++, use += USE_STEP)
        *last_uses[i] = use | (*last_uses[i] & USE_DIRTY);
}

// A long chunk may have displaced some of its own lines. Then this returns NULL.
static Use **mark_ways(const Home *homes, size_t count)
{
    for (const Home *home = homes; home < homes + count; home++)
        if (home->set->tags[home->way] != home->tag)
            return NULL;
    Use **last_uses = (Use **)mem_resize(NULL, count, sizeof(Use *));
    for (size_t i = 0; i < count; i++)
        *(last_uses[i] = &homes[i].set->last_uses[homes[i].way]) |= USE_BANDED;
    return last_uses;
}

void bands_form(Bands *bands, LineList lines, Use first_use, bool bypasses,
                LineState *const *states, const Home *homes)
{
    const size_t count = (size_t)lines.count;
    LineState in_any = 0, in_all = ~in_any;
    for (size_t i = 0; i < count; i++) {
        in_any |= *states[i];
        in_all &= *states[i];
    }
    const bool are_alike = (in_any & LINE_TURN_MASK) == (in_all & LINE_CYCLE_MASK);
    Band band = {.lines = lines,
                 .cycle = line_cycle(in_all),
                 .first_use = first_use,
                 .sectors = line_sectors(in_all),
                 .is_even = line_sectors(in_any) == line_sectors(in_all),
                 .bypasses = bypasses};
    if (!are_alike && lines.order != LINES_RISE)
        return;
    if (bands->l2->sets && !bypasses && !(band.last_uses = mark_ways(homes, count)))
        return;
    if (!are_alike) {
        band.arriving = mem_resize(NULL, count, sizeof(LineState));
        for (size_t i = 0; i < count; i++)
            band.arriving[i] = *states[i] & LINE_TURN_MASK;
    }

    if (bands->spare.count == 0) {
        VEC_PUSH(&bands->spare, (uint32_t)bands->list.count);
        VEC_PUSH(&bands->list, (Band){0});
    }
    const uint32_t number = VEC_POP(&bands->spare);
    bands->list.items[number] = band;
    for (size_t i = 0; i < count; i++)
        *states[i] = (*states[i] & ~LINE_TURN_MASK) | LINE_BANDED | number;
}

void band_arrive(Band *band)
{
    band->cycle = arriving_cycle(*band->arriving);
    free(band->arriving);
    band->arriving = NULL;
}

static void band_free(Band *band)
{
    free(band->arriving);
    free((void *)band->last_uses);
    *band = (Band){0};
}

void bands_dissolve(Bands *bands, Band *band)
{
    const Band gone = *band;
    const LineTable states = *bands->states;
    for (int32_t i = 0; i < gone.lines.count; i++) {
        LineState *state = line_table_at(&states, gone.lines.first_line + gone.lines.offsets[i]);
        const LineState turn = gone.arriving ? gone.arriving[i] : (uint64_t)gone.cycle;
        *state = line_with_cycle(line_with_sectors(*state & ~LINE_BANDED, gone.sectors),
                                 arriving_cycle(turn)) |
                 (turn & LINE_FETCHING);
    }
    file_uses(band, 0);
    band_free(band);
    VEC_PUSH(&bands->spare, (uint32_t)(band - bands->list.items));
}

void bands_dissolve_all(Bands *bands)
{
    VEC_EACH (band, &bands->list)
        if (band->lines.count > 0)
            bands_dissolve(bands, band);
}

void bands_expose(Bands *bands, const L2Set *set, int32_t way)
{
    const L2 *l2 = bands->l2;
    Band *band = band_of(bands, *line_table_at(bands->states, l2_line_in(l2, set, way)));
    // One that was read in the later half of the time since then is worth keeping.
    band->is_retired = band->first_use - set->last_uses[way] <= l2->next_use - band->first_use;
    file_uses(band, band->is_retired ? 0 : USE_BANDED);
    if (band->is_retired) { // Its states can wait, since most are never looked at again.
        free((void *)band->last_uses);
        band->last_uses = NULL;
    }
}

void bands_file_uses(const Bands *bands)
{
    VEC_EACH (band, &bands->list)
        file_uses(band, 0);
}

void bands_free(Bands *bands)
{
    VEC_EACH (band, &bands->list)
        band_free(band);
    VEC_FREE(&bands->list);
    VEC_FREE(&bands->spare);
}
