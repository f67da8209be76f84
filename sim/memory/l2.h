// This records which lines L2 holds. L2 is set-associative, with a hashed index and true LRU, and
// knows no time.
//
// This is the simulator's hottest data, so a look-up searches no tags. Every line of the address
// space has a record, in pages made on first use, that says whether it is present and in which way;
// the sets' tags are read only to find a victim.
#pragma once

#include "isa/chip/chip.h"
#include "sim/memory/line_table.h"

enum { LINE_SECTORS = 16, LINE_CYCLE_BITS = 41 };

// The low LINE_CYCLE_BITS are the cycle from which the line can be read. Above them are a bit for
// each sector that this launch has touched, the way, and the three flags.
typedef uint64_t LineState;

enum { LINE_SECTORS_SHIFT = LINE_CYCLE_BITS, LINE_WAY_SHIFT = LINE_SECTORS_SHIFT + LINE_SECTORS };

#define LINE_CYCLE_MASK ((UINT64_C(1) << LINE_CYCLE_BITS) - 1)
#define LINE_SECTORS_MASK (UINT64_C(0xFFFF) << LINE_SECTORS_SHIFT)
#define LINE_WAY_MASK (UINT64_C(15) << LINE_WAY_SHIFT)
#define LINE_PRESENT (UINT64_C(1) << 61)
#define LINE_DIRTY (UINT64_C(1) << 62)
#define LINE_FETCHING (UINT64_C(1) << 63) // Readers have queued for it ever since it was fetched.

// The address space is cut into spans of as many lines as there are sets. A span's lines go to
// consecutive sets, from one that a hash of the span picks. So contiguous data fills the sets
// evenly, while strided data is scattered.
typedef struct {
    int64_t first_line, first_set;
} SetSpan;

typedef struct {
    LineTable lines;
    int64_t sets, ways;
    SetSpan span; // This one was used last.

    // Both are NULL if nothing can ever be evicted.
    uint64_t *recency; // Each set has four bits a way, newest first, xor FIRST_RECENCY.
    int64_t *tags;     // Each way of each set holds its line plus one, or 0.
} L2;

#define FIRST_RECENCY UINT64_C(0xFEDCBA9876543210)

static inline int64_t l2_set_count(const Chip *chip)
{
    return chip->l2_bytes / chip->l2.line_bytes / chip->l2.ways;
}

// The caller makes `lines` cover the addresses that it will use.
L2 l2_new(const Chip *chip, bool may_evict);
L2 l2_copy(const L2 *l2);
void l2_free(L2 *l2);

// Forgets the cycles and sectors of the last launch, and keeps the lines.
void l2_begin_launch(L2 *l2);

// Drops these lines, dirty or not. Their ways are the next to be filled.
void l2_discard(L2 *l2, int64_t first_line, int64_t end_line);

SetSpan l2_span_of(int64_t sets, int64_t line);

static inline int64_t l2_set_of(L2 *l2, int64_t line)
{
    if ((uint64_t)(line - l2->span.first_line) >= (uint64_t)l2->sets)
        l2->span = l2_span_of(l2->sets, line);
    int64_t set = line - l2->span.first_line + l2->span.first_set;
    return set < l2->sets ? set : set - l2->sets;
}

// Moves `way` to the front of a set's recency list.
static inline uint64_t recency_promote(uint64_t order, uint64_t way)
{
    const uint64_t ones = UINT64_C(0x1111111111111111);
    uint64_t differing = order ^ (way * ones);
    uint64_t matching = (differing - ones) & ~differing & (ones << 3);
    uint64_t moved = matching ^ (matching - 1); // These bits reach the end of the first match.
    return (order & ~moved) | ((order << 4) & moved) | way;
}

// Makes a present line the newest of its set.
static inline void l2_touch(L2 *l2, int64_t line, LineState state)
{
    if (!l2->recency)
        return;
    uint64_t *recency = &l2->recency[l2_set_of(l2, line)];
    uint64_t way = (state & LINE_WAY_MASK) >> LINE_WAY_SHIFT;
    *recency = recency_promote(*recency ^ FIRST_RECENCY, way) ^ FIRST_RECENCY;
}

// Brings in an absent line, clean. Returns the line that it displaced if that was dirty, else -1.
static inline int64_t l2_allocate(L2 *l2, int64_t line, LineState *state)
{
    *state = (*state & LINE_SECTORS_MASK) | LINE_PRESENT;
    if (!l2->recency)
        return -1;
    int64_t set = l2_set_of(l2, line);
    uint64_t order = l2->recency[set] ^ FIRST_RECENCY;
    uint64_t way = order >> (4 * (l2->ways - 1)) & 15;
    l2->recency[set] = recency_promote(order, way) ^ FIRST_RECENCY;
    *state |= way << LINE_WAY_SHIFT;

    int64_t *tag = &l2->tags[(int64_t)way * l2->sets + set];
    int64_t victim = *tag - 1;
    *tag = line + 1;
    if (victim < 0)
        return -1;
    LineState *victim_state = line_table_at(&l2->lines, victim);
    bool dirty = *victim_state & LINE_DIRTY;
    *victim_state &= LINE_SECTORS_MASK;
    return dirty ? victim : -1;
}
