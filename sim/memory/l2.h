// This records which lines L2 holds. L2 is set-associative, with a hashed index and true LRU, and
// knows no time.
#pragma once

#include "base/host.h"
#include "isa/chip/chip.h"

// Uses of lines are numbered in order, in steps that leave the low bits free.
typedef int32_t Use;

enum {
    USE_DIRTY = 1,
    USE_BANDED = 2, // The line may have been used since. See bands.h.
    USE_STEP = CHIP_MAX_L2_WAYS,
};

// An empty way is all zeros.
typedef struct {
    uint32_t tags[CHIP_MAX_L2_WAYS];
    Use last_uses[CHIP_MAX_L2_WAYS];
} L2Set;

// The address space is cut into spans of as many lines as there are sets. A span's lines go to
// consecutive sets, from one that a hash of the span picks. So contiguous data fills the sets
// evenly, while strided data is scattered.
typedef struct {
    int64_t first_line, first_set;
    uint32_t tag; // It is the span's number, plus one.
} SetSpan;

typedef struct {
    L2Set
        *sets; // It is NULL if nothing can ever be evicted, and then the caller keeps the account.
    int64_t set_count;
    SetSpan span; // This one was used last.
    Use next_use;
    Use ways[CHIP_MAX_L2_WAYS]; // They count from 0, but a way that the chip lacks is INT32_MAX.
    bool has_avx2; // The host has, so the loops that search sets run as compiled for it.
} L2;

static inline int64_t l2_set_count(const Chip *chip)
{
    return chip->l2_bytes / chip->l2.line_bytes / chip->l2.ways;
}

L2 l2_new(const Chip *chip, bool may_evict);
L2 l2_copy(const L2 *l2);
void l2_free(L2 *l2);

// Makes these lines the newest. What they displace is gone, dirty or not. No line may be banded.
void l2_hold(L2 *l2, int64_t first_line, int64_t end_line, bool dirty);

// Drops these lines, dirty or not. Their ways are the next to be filled.
void l2_discard(L2 *l2, int64_t first_line, int64_t end_line);

static inline bool l2_has_uses_left(const L2 *l2, int64_t count)
{
    return l2->next_use + count * USE_STEP < INT32_MAX;
}

// Numbers the uses afresh, in the same order. No line may be banded.
void l2_renumber(L2 *l2);

// Returns the first of so many new uses.
static inline Use l2_take_uses(L2 *l2, int32_t count)
{
    const Use first = l2->next_use;
    l2->next_use += count * USE_STEP;
    return first;
}

static inline SetSpan l2_span(int64_t set_count, int64_t number)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = (uint64_t)number * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    return (SetSpan){number * set_count, (int64_t)((hash >> 32) * (uint64_t)set_count >> 32),
                     (uint32_t)number + 1};
}

// A home is where a line is, or would go.
typedef struct {
    L2Set *set;
    uint32_t tag;
    int32_t way; // Only fill_lines sets it.
} Home;

ALWAYS_INLINE Home l2_home(L2 *l2, int64_t line)
{
    if (__builtin_expect((uint64_t)(line - l2->span.first_line) >= (uint64_t)l2->set_count, false))
        l2->span = l2_span(l2->set_count, line / l2->set_count);
    const int64_t set = line - l2->span.first_line + l2->span.first_set;
    return (Home){&l2->sets[set < l2->set_count ? set : set - l2->set_count], l2->span.tag, 0};
}

ALWAYS_INLINE void l2_prefetch(Home home)
{
    __builtin_prefetch(home.set->tags, 1);
    __builtin_prefetch(home.set->last_uses, 1);
}

// Returns the line in a way that is not empty.
static inline int64_t l2_line_in(const L2 *l2, const L2Set *set, int32_t way)
{
    const SetSpan span = l2_span(l2->set_count, set->tags[way] - 1);
    const int64_t distance = set - l2->sets - span.first_set;
    return span.first_line + (distance < 0 ? distance + l2->set_count : distance);
}

typedef struct {
    int32_t way; // On a miss, it is the one that was used least recently.
    bool hits;
} Found;

// One minimum, which compiles to a few vector instructions, finds either the line or its victim.
ALWAYS_INLINE Found l2_look_up(const L2 *l2, Home home)
{
    int32_t least = INT32_MAX;
#pragma GCC unroll 4
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
        const int32_t key = (home.set->last_uses[way] & -USE_STEP) | l2->ways[way] |
                            (home.set->tags[way] == home.tag ? INT32_MIN : 0);
        least = key < least ? key : least;
    }
    return (Found){least & (USE_STEP - 1), least < 0};
}

// Makes the line the newest of its set, in the way that was found for it. It stays dirty if it was.
ALWAYS_INLINE void l2_use(Home home, Found found, Use use)
{
    Use *last_use = &home.set->last_uses[found.way];
    *last_use = use | (found.hits ? *last_use & USE_DIRTY : 0);
    if (!found.hits)
        home.set->tags[found.way] = home.tag;
}
