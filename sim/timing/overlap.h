// When a task overlaps an earlier task of its core, it must wait for the last access that the
// earlier one makes to each of the local bytes that they share.
#pragma once

#include "sim/timing/decode.h"

// A placement is a routine as one task runs it.
typedef struct {
    uint32_t routine;
    uint32_t upper_halves; // It has a bit for each space in which it moves up by half the buffer.
} Placement;

// The later task's `uop` waits for the earlier task's `mark`.
typedef struct {
    uint32_t uop, mark;
    int32_t lead_cycles; // It may start this much before the mark.
} MarkWait;

// Each pipe's list is in order of `uop`, and ends with a micro-op of NO_INDEX.
typedef struct {
    const MarkWait *by_pipe[PIPE_COUNT];
} MarkWaits;

// Set `routines` and `chip`, and zero the rest.
typedef struct {
    const DecodedRoutine *routines; // They follow Program.routines.
    const Chip *chip;
    VEC(MarkWaits) known;
    Map index;
    Arena arena;
} Overlaps;

// Works each pair out once. The lists live until overlaps_free.
MarkWaits overlaps_find(Overlaps *overlaps, Placement earlier, Placement later);
void overlaps_free(Overlaps *overlaps);
