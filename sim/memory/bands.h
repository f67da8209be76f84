// A product reads each of its tiles many times, in the same chunks. A band is the lines of such a
// chunk, so that reading it again changes one record and not one for each line.
//
// A banded line's state has its band's number in place of its cycle, and L2 has the lines as a
// group. Whatever concerns one of them alone first dissolves the band, which brings their states up
// to date. So does a read after L2 has lost one. So bands change no result.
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

    Group group;      // It is NO_GROUP if L2 has no sets, or is bypassed.
    uint16_t sectors; // This launch has touched at least these of each line.
    bool is_even;     // It has touched no others.
    bool bypasses;    // Its readers bypass L2.
    bool has_writers; // The last field has been filled in.
    Writers writers;
} Band;

// Set the first two, and zero the rest.
typedef struct {
    L2 *l2;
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

void bands_free(Bands *bands);
