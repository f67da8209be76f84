#include "sim/memory/bands.h"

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
                 .sectors = line_sectors(in_all),
                 .is_even = line_sectors(in_any) == line_sectors(in_all),
                 .bypasses = bypasses};
    if (!are_alike && lines.order != LINES_RISE)
        return;
    if (bands->l2->sets && !bypasses &&
        (band.group = l2_form_group(bands->l2, homes, lines.count, first_use)) == NO_GROUP)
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
    band_free(band);
    VEC_PUSH(&bands->spare, (uint32_t)(band - bands->list.items));
}

void bands_dissolve_all(Bands *bands)
{
    VEC_EACH (band, &bands->list)
        if (band->lines.count > 0)
            bands_dissolve(bands, band);
}

void bands_free(Bands *bands)
{
    VEC_EACH (band, &bands->list)
        band_free(band);
    VEC_FREE(&bands->list);
    VEC_FREE(&bands->spare);
}
