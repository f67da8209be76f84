// A product reads each of its tiles many times, in the same chunks. A band is the lines of such a
// chunk while L2 holds them all, so that reading it again changes one record and not one for each
// line.
//
// A banded line's state has its band's number in place of its cycle, and its set has an outdated
// last use. Whatever concerns one of the lines alone first dissolves the band, which brings both up
// to date. So bands change no result.
#pragma once

#include "sim/memory/footprint.h"
#include "sim/memory/l2.h"
#include "sim/memory/line_state.h"
#include "sim/memory/line_table.h"

typedef struct {
    LineList lines; // A spare band has none.

    // Lines arrive from HBM one by one, and differ until the readers that queued for them have
    // gone. Until then this has each part's state. Afterwards it is NULL, and they share `cycle`.
    LineState *arriving;
    int64_t cycle;

    Use first_use;    // The lines were last used in turn, from this use on.
    uint16_t sectors; // This launch has touched at least these of each line.
} Band;

// Set the first two, and zero the rest.
typedef struct {
    L2 *l2;
    const LineTable *states;
    VEC(Band) list;
    IndexVec spare;
} Bands;

// The lines must be present and ascend, and their list be kept. `states` points to theirs, and
// `band` takes its cycles from there.
void bands_form(Bands *bands, Band band, LineState *const *states, bool are_alike);

static inline Band *band_of(const Bands *bands, LineState state)
{
    return &bands->list.items[state & LINE_CYCLE_MASK];
}

void bands_dissolve(Bands *bands, Band *band);
void bands_dissolve_all(Bands *bands);

// A banded line seems to be the oldest of its set. This makes its last use true.
void bands_expose(Bands *bands, const L2Set *set, int32_t way);

// Brings L2 up to date at the end of a launch, after which the bands must be freed.
void bands_file_uses(const Bands *bands);
void bands_free(Bands *bands);
