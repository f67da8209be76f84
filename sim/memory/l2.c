#include "sim/memory/l2.h"

#include <string.h>

L2 l2_new(const Chip *chip, bool may_evict)
{
    L2 l2 = {
        .lines = line_table_new(),
        .sets = l2_set_count(chip),
        .ways = chip->l2.ways,
    };
    l2.span = l2_span_of(l2.sets, 0);
    if (may_evict) {
        l2.recency = MEM_NEW(uint64_t, (size_t)l2.sets);
        l2.tags = MEM_NEW(int64_t, (size_t)(l2.sets * l2.ways));
    }
    return l2;
}

L2 l2_copy(const L2 *l2)
{
    L2 copy = *l2;
    copy.lines = line_table_copy(&l2->lines);
    if (l2->recency) {
        const size_t sets = (size_t)l2->sets, lines = sets * (size_t)l2->ways;
        copy.recency = memcpy(MEM_NEW(uint64_t, sets), l2->recency, sets * sizeof *l2->recency);
        copy.tags = memcpy(MEM_NEW(int64_t, lines), l2->tags, lines * sizeof *l2->tags);
    }
    return copy;
}

void l2_free(L2 *l2)
{
    line_table_free(&l2->lines);
    free(l2->recency);
    free(l2->tags);
}

void l2_begin_launch(L2 *l2)
{
    line_table_sweep(&l2->lines, LINE_PRESENT | LINE_DIRTY | LINE_WAY_MASK);
}

// Makes `way` the oldest of its set, by promoting the others from the oldest on.
static void vacate(L2 *l2, int64_t set, uint64_t way)
{
    const uint64_t before = l2->recency[set] ^ FIRST_RECENCY;
    uint64_t order = before;
    for (int64_t age = l2->ways - 1; age >= 0; age--) {
        const uint64_t other = before >> (4 * age) & 15;
        if (other != way)
            order = recency_promote(order, other);
    }
    l2->recency[set] = order ^ FIRST_RECENCY;
    l2->tags[(int64_t)way * l2->sets + set] = 0;
}

void l2_discard(L2 *l2, int64_t first_line, int64_t end_line)
{
    for (int64_t line = first_line;
         (line = line_table_skip_empty(&l2->lines, line, end_line)) < end_line; line++) {
        LineState *state = line_table_at(&l2->lines, line);
        if (l2->recency && *state & LINE_PRESENT)
            vacate(l2, l2_set_of(l2, line), (*state & LINE_WAY_MASK) >> LINE_WAY_SHIFT);
        *state = 0;
    }
}

SetSpan l2_span_of(int64_t sets, int64_t line)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    int64_t span = line / sets;
    uint64_t hash = (uint64_t)span * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    return (SetSpan){span * sets, (int64_t)((hash >> 32) * (uint64_t)sets >> 32)};
}
