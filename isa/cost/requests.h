// A move becomes bursts of contiguous GM bytes, and a burst becomes requests to L2.
#pragma once

#include "isa/analysis/box.h"
#include "isa/chip/chip.h"

// Each run of these boxes is one burst. Rows that touch in GM join, unless the move says
// `by_row`, or turns ND into NZ, which joins only short rows of whole blocks.
size_t move_bursts(const Chip *chip, const Instr *move, Box boxes[2]);

// These say what becomes of a move's bursts that are out of line.
typedef struct {
    int64_t aligned_bytes; // A burst is aligned if it starts at a multiple of this.
    bool falls_apart;      // One that is not asks for each unit separately.
    double split_cycles;   // The port loses this for each split.
} BurstRules;

static inline BurstRules move_burst_rules(const Chip *chip, const Instr *move)
{
    if (move_converts_by_row(move))
        return (BurstRules){chip->dma.nz_aligned_bytes, false, chip->dma.nz_split_cycles};
    return (BurstRules){chip->dma.aligned_bytes, true, 0};
}

typedef struct {
    int64_t count, bytes;
    int64_t splits; // The data comes in one piece more than this.
} LineRequests;

// Counts the requests for the bytes [from, to) of one line, in a burst that began at `start`. They
// cover whole units of the smallest size, in the fewest powers of two.
static inline LineRequests line_requests(const Chip *chip, const BurstRules *rules, int64_t start,
                                         int64_t from, int64_t to)
{
    const int32_t shift = __builtin_ctzll((uint64_t)chip->dma.min_request_bytes);
    const int64_t units = ((to - 1) >> shift) - (from >> shift) + 1;
    int64_t fewest = 0;
    for (int64_t rest = units; rest; rest &= rest - 1)
        fewest++;
    const int64_t pieces = start & (rules->aligned_bytes - 1) ? units : fewest;
    return (LineRequests){rules->falls_apart ? pieces : fewest, units << shift, pieces - 1};
}

// Returns the bytes whose time these requests take of L2.
static inline double l2_turn_bytes(const Chip *chip, double requests, double bytes)
{
    const double least = requests * (double)min_i64(chip->l2.min_turn_bytes, chip->l2.line_bytes);
    return bytes > least ? bytes : least;
}

// Reads that start very close together wait for the same unit, and bursts that start a large power
// of two apart for the same slice of L2. Returns what that costs each burst of the box.
double burst_conflict_cycles(const Chip *chip, const Box *box, bool reads);

// Returns the least time for which the move holds its pipe, whatever its requests.
int64_t move_min_cycles(const Chip *chip, const Instr *move);
