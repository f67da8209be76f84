// This records which lines L2 holds. L2 is set-associative, with a hashed index and true LRU, and
// knows no time.
#pragma once

#include "base/host.h"
#include "base/vec.h"
#include "isa/chip/chip.h"

// Uses of lines are numbered in order from FIRST_USE on, in steps that leave the low bits free.
typedef int32_t Use;

enum { USE_DIRTY = 1, USE_STEP = CHIP_MAX_L2_WAYS, FIRST_USE = 1 << 29 };

// Lines that are used together again and again may form a group, which keeps their last uses in
// one place. Each one's way then has its place among all groups' members, which is below FIRST_USE.
// A line leaves its group when it is used alone, or evicted.
typedef int32_t Group;

enum {
    NO_GROUP = 0,
    MAX_GROUP_LINES = 128,
    GROUP_STEP = MAX_GROUP_LINES * USE_STEP,
    MAX_GROUPS = FIRST_USE / GROUP_STEP,
    GROUP_BROKEN = 1, // This bit of its use says that one of its lines has been evicted.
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
    L2Set *sets; // It is NULL if nothing can be evicted, and then the caller keeps the account.
    int64_t set_count;
    SetSpan span; // This one was used last.
    Use next_use;
    VEC(Use) group_uses;        // Each group's lines were last used in turn, from this use on.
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

// Makes these lines the newest. What they displace is gone, dirty or not.
void l2_hold(L2 *l2, int64_t first_line, int64_t end_line, bool dirty);

// Drops these lines, dirty or not. Their ways are the next to be filled.
void l2_discard(L2 *l2, int64_t first_line, int64_t end_line);

// Tells whether there are numbers for so many uses, and for one group.
static inline bool l2_has_numbers_left(const L2 *l2, int64_t use_count)
{
    return l2->next_use + use_count * USE_STEP < INT32_MAX && l2->group_uses.count < MAX_GROUPS;
}

// Numbers the uses afresh, in the same order, and ends all groups.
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

// Sets lie shuffled among their neighbours, since those of a matrix's column would otherwise crowd
// one set of the host's own cache. Shuffling twice gives the number back.
enum { SHUFFLE_BITS = 5, SHUFFLED_SETS = 1 << SHUFFLE_BITS };

static inline int64_t shuffle_set(int64_t number)
{
    return number ^ ((number >> SHUFFLE_BITS ^ number >> 2 * SHUFFLE_BITS) & (SHUFFLED_SETS - 1));
}

static inline L2Set *l2_set(const L2 *l2, int64_t number)
{
    return &l2->sets[shuffle_set(number)];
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
    return (Home){l2_set(l2, set < l2->set_count ? set : set - l2->set_count), l2->span.tag, 0};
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
    const int64_t distance = shuffle_set(set - l2->sets) - span.first_set;
    return span.first_line + (distance < 0 ? distance + l2->set_count : distance);
}

// Makes a group of lines that have just been used in turn, from `first_use` on. Returns NO_GROUP if
// they are too many, or if some have displaced others.
Group l2_form_group(L2 *l2, const Home *homes, int32_t count, Use first_use);

static inline bool l2_group_is_broken(const L2 *l2, Group group)
{
    return l2->group_uses.items[group] & GROUP_BROKEN;
}

// Uses all the lines of a group that is not broken, of which there are so many.
static inline void l2_use_group(L2 *l2, Group group, int32_t count)
{
    l2->group_uses.items[group] = l2_take_uses(l2, count);
}

// These three take what a way has for its last use.
ALWAYS_INLINE bool is_in_group(Use noted)
{
    return noted >= GROUP_STEP && noted < FIRST_USE;
}

// It has no branch, so that a set's ways are all looked at in a few vector instructions.
ALWAYS_INLINE Group group_in(Use noted)
{
    return (Group)((uint32_t)(noted & -(noted < FIRST_USE)) / GROUP_STEP);
}

ALWAYS_INLINE Use l2_true_use(const L2 *l2, Use noted)
{
    const Group group = group_in(noted);
    return (l2->group_uses.items[group] & -USE_STEP) + (noted - group * GROUP_STEP);
}

typedef struct {
    int32_t way; // On a miss, it is the one that was used least recently.
    bool hits;
} Found;

ALWAYS_INLINE int32_t l2_oldest_way(const L2 *l2, const L2Set *set)
{
    int32_t least = INT32_MAX;
#pragma GCC unroll 4
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
        const int32_t key = (l2_true_use(l2, set->last_uses[way]) & -USE_STEP) | l2->ways[way];
        least = key < least ? key : least;
    }
    return least & (USE_STEP - 1);
}

// One minimum, which compiles to a few vector instructions, finds the line or else an empty way.
// Failing those it finds the victim, unless some way has a line of a group.
ALWAYS_INLINE Found l2_look_up(const L2 *l2, Home home)
{
    int32_t least = INT32_MAX;
#pragma GCC unroll 4
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
        const int32_t key = (home.set->last_uses[way] & -USE_STEP) | l2->ways[way] |
                            (home.set->tags[way] == home.tag ? INT32_MIN : 0);
        least = key < least ? key : least;
    }
    if (is_in_group(least))
        return (Found){l2_oldest_way(l2, home.set), false};
    return (Found){least & (USE_STEP - 1), least < 0};
}

// Makes the line the newest of its set, in the way that was found for it. It stays dirty if it was.
ALWAYS_INLINE void l2_use(const L2 *l2, Home home, Found found, Use use)
{
    Use *last_use = &home.set->last_uses[found.way];
    if (found.hits) {
        *last_use = use | (*last_use & USE_DIRTY);
        return;
    }
    if (is_in_group(*last_use))
        l2->group_uses.items[group_in(*last_use)] |= GROUP_BROKEN;
    *last_use = use;
    home.set->tags[found.way] = home.tag;
}
