#include "sim/memory/bands.h"

// Gives the sets the band's last uses, with these flags.
ALWAYS_INLINE void file_uses_with(L2 *shared, const Band *band, Use flags)
{
    L2 l2 = *shared;
    const LineList lines = band->lines;
    for (int32_t i = 0; i < lines.count; i++)
        l2_prefetch(l2_home(&l2, lines.first_line + lines.offsets[i]));
    Use use = band->first_use | flags;
    for (int32_t i = 0; i < lines.count; i++, use += USE_STEP) {
        const Home home = l2_home(&l2, lines.first_line + lines.offsets[i]);
        l2_use(home, l2_look_up(&l2, home), use);
    }
}

TARGET_AVX2 static void file_uses_avx2(L2 *l2, const Band *band, Use flags)
{
    file_uses_with(l2, band, flags);
}

static void file_uses(L2 *l2, const Band *band, Use flags)
{
    if (l2->sets && l2->has_avx2)
        file_uses_avx2(l2, band, flags);
    else if (l2->sets)
        file_uses_with(l2, band, flags);
}

void bands_form(Bands *bands, Band band, LineState *const *states, bool are_alike)
{
    if (bands->spare.count == 0) {
        VEC_PUSH(&bands->spare, (uint32_t)bands->list.count);
        VEC_PUSH(&bands->list, (Band){0});
    }
    band.cycle = line_cycle(*states[0]);
    band.arriving =
        are_alike ? NULL : mem_resize(NULL, (size_t)band.lines.count, sizeof(LineState));
    for (int32_t i = 0; band.arriving && i < band.lines.count; i++)
        band.arriving[i] = *states[i];
    const uint32_t number = VEC_POP(&bands->spare);
    for (int32_t i = 0; i < band.lines.count; i++)
        *states[i] = (*states[i] & ~(LINE_CYCLE_MASK | LINE_FETCHING)) | LINE_BANDED | number;
    bands->list.items[number] = band;
    file_uses(bands->l2, &band, USE_BANDED);
}

void bands_dissolve(Bands *bands, Band *band)
{
    const Band gone = *band;
    const LineTable states = *bands->states;
    for (int32_t i = 0; i < gone.lines.count; i++) {
        LineState *state = line_table_at(&states, gone.lines.first_line + gone.lines.offsets[i]);
        *state =
            gone.arriving ? gone.arriving[i] : line_with_cycle(*state & ~LINE_BANDED, gone.cycle);
    }
    file_uses(bands->l2, band, 0);
    free(band->arriving);
    *band = (Band){0};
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
    L2 *l2 = bands->l2;
    Band *band = band_of(bands, *line_table_at(bands->states, l2_line_in(l2, set, way)));
    // One that was read in the later half of the time since then is worth keeping.
    if (band->first_use - set->last_uses[way] > l2->next_use - band->first_use)
        file_uses(l2, band, USE_BANDED);
    else
        bands_dissolve(bands, band);
}

void bands_file_uses(const Bands *bands)
{
    VEC_EACH (band, &bands->list)
        file_uses(bands->l2, band, 0);
}

void bands_free(Bands *bands)
{
    VEC_EACH (band, &bands->list)
        free(band->arriving);
    VEC_FREE(&bands->list);
    VEC_FREE(&bands->spare);
}
