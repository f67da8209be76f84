// A product reads each of its tiles many times, in the same chunks. A band is the lines of such a
// chunk while L2 holds them all, so that reading it again changes one record and not one for each
// line.
//
// A banded line's state has its band's number in place of its cycle, and its set has an outdated
// last use. Whatever concerns one of the lines alone first dissolves the band, which brings both up
// to date. So bands change no result.
#pragma once

#include "sim/memory/handoffs.h"
#include "sim/memory/l2.h"
#include "sim/memory/line_state.h"
#include "sim/memory/line_table.h"

typedef struct {
    LineList lines; // A spare band has none.

    // Lines arrive from HBM one by one, and differ until the readers that queued for them have
    // gone. Until then this has the cycle of each, with LINE_FETCHING. Afterwards it is NULL, and
    // they share `cycle`.
    LineState *arriving;
    int64_t cycle;

    Use first_use;    // The lines were last used in turn, from this use on.
    uint16_t sectors; // This launch has touched at least these of each line.
    bool is_even;     // It has touched no others.
    bool is_retired;  // L2 may have lost some of the lines. It only stands in for their states.
    bool bypasses;    // Its readers bypass L2.
    bool has_writers; // The last field has been filled in.
    Use **last_uses;  // It points into the sets, unless L2 has none or is bypassed.
    Writers writers;
} Band;

// Set the first two, and zero the rest.
typedef struct {
    const L2 *l2;
    const LineTable *states;
    VEC(Band) list;
    IndexVec spare;
} Bands;

// Makes a band, if it can, of lines that have just been read where `states` and `homes` say. Their
// list must be kept, and must not scatter.
void bands_form(Bands *bands, LineList lines, Use first_use, bool bypasses,
                LineState *const *states, const Home *homes);

// A band's arriving lines have become alike.
void band_arrive(Band *band);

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
