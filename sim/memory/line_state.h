// Each line has a state, which starts afresh with each launch.
#pragma once

#include "base/arith.h"

// The low bits are the cycle from which the line can be read, or else the number of its band. Above
// them are a bit for each sector that the launch has touched, and the flags.
typedef uint64_t LineState;

enum { LINE_SECTORS_SHIFT = 44 };

#define LINE_CYCLE_MASK ((UINT64_C(1) << LINE_SECTORS_SHIFT) - 1)
#define LINE_SECTORS_MASK (UINT64_C(0xFFFF) << LINE_SECTORS_SHIFT)
#define LINE_READ (UINT64_C(1) << 60)     // It has been read, and not written since.
#define LINE_PRESENT (UINT64_C(1) << 61)  // It has been in L2, and still is if nothing is evicted.
#define LINE_FETCHING (UINT64_C(1) << 62) // Readers have queued for it ever since it was fetched.
#define LINE_BANDED (UINT64_C(1) << 63)   // See bands.h.

// These bits say how a reader must wait.
#define LINE_TURN_MASK (LINE_CYCLE_MASK | LINE_FETCHING)

// This is what a part of a chunk meets in L2: its line, or else a way that is clean or dirty.
typedef enum __attribute__((packed)) { MEETS_LINE, MEETS_CLEAN, MEETS_DIRTY } Meeting;

static inline int64_t line_cycle(LineState state)
{
    return (int64_t)(state & LINE_CYCLE_MASK);
}

// A word that holds nothing but LINE_TURN_MASK has room for its cycle to outgrow the mask.
static inline int64_t arriving_cycle(LineState turn)
{
    return (int64_t)(turn & ~LINE_FETCHING);
}

static inline LineState line_with_cycle(LineState state, int64_t cycle)
{
    return (state & ~LINE_CYCLE_MASK) | (uint64_t)min_i64(cycle, (int64_t)LINE_CYCLE_MASK);
}

static inline uint16_t line_sectors(LineState state)
{
    return (uint16_t)(state >> LINE_SECTORS_SHIFT);
}

static inline LineState line_with_sectors(LineState state, uint16_t sectors)
{
    return state | (uint64_t)sectors << LINE_SECTORS_SHIFT;
}
