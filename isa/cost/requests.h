// A move becomes bursts of contiguous GM bytes, and a burst becomes requests to L2.
#pragma once

#include "isa/analysis/box.h"
#include "isa/chip/chip.h"

// Each run of these boxes is one burst. Rows that touch in GM join, unless the move says
// `by_row`, or turns ND into NZ, which goes row by row.
size_t move_bursts(const Instr *move, Box boxes[2]);

typedef struct {
    int64_t count, bytes;
} LineRequests;

// Counts the requests for the bytes [from, to) of one line, in a burst that began at `start`. They
// cover whole units of the smallest size, in the fewest powers of two; but a burst that starts
// inside a unit falls apart into single ones.
static inline LineRequests line_requests(const Chip *chip, int64_t start, int64_t from, int64_t to)
{
    int32_t shift = __builtin_ctzll((uint64_t)chip->dma.min_request_bytes);
    int64_t units = ((to - 1) >> shift) - (from >> shift) + 1;
    int64_t count = units;
    if ((start & (chip->dma.min_request_bytes - 1)) == 0) {
        count = 0;
        for (int64_t rest = units; rest; rest &= rest - 1)
            count++;
    }
    return (LineRequests){count, units << shift};
}

// Returns the least time for which the move holds its pipe, whatever its requests.
int64_t move_min_cycles(const Chip *chip, const Instr *move);
