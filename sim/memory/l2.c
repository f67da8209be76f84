#include "sim/memory/l2.h"

#include <assert.h>
#include <string.h>

// Sets are visited at random, which is much quicker on whole huge pages.
static L2Set *new_sets(int64_t count)
{
    const int64_t bytes = count * (int64_t)sizeof(L2Set);
    L2Set *sets =
        host_alloc_bulk(bytes < HUGE_PAGE_BYTES ? bytes : round_up(bytes, HUGE_PAGE_BYTES));
    if (!sets)
        mem_exhausted();
    return sets;
}

L2 l2_new(const Chip *chip, bool may_evict)
{
    L2 l2 = {.set_count = l2_set_count(chip),
             .next_use = USE_STEP,
             .has_avx2 = host_simd_level() != SIMD_PORTABLE};
    l2.sets = may_evict ? new_sets(l2.set_count) : NULL;
    l2.span = l2_span(l2.set_count, 0);
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++)
        l2.ways[way] = way < chip->l2.ways ? way : INT32_MAX;
    return l2;
}

L2 l2_copy(const L2 *l2)
{
    L2 copy = *l2;
    copy.sets = memcpy(new_sets(l2->set_count), l2->sets, (size_t)l2->set_count * sizeof(L2Set));
    return copy;
}

void l2_free(L2 *l2)
{
    host_free_bulk(l2->sets);
}

static void renumber_set(L2Set *set)
{
    const L2Set before = *set;
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
        Use rank = 0;
        for (int32_t other = 0; other < CHIP_MAX_L2_WAYS; other++)
            rank += before.last_uses[other] <= before.last_uses[way];
        if (before.tags[way])
            set->last_uses[way] = rank * USE_STEP | (before.last_uses[way] & USE_DIRTY);
    }
}

void l2_renumber(L2 *l2)
{
    for (int64_t set = 0; l2->sets && set < l2->set_count; set++)
        renumber_set(&l2->sets[set]);
    l2->next_use = (CHIP_MAX_L2_WAYS + 1) * USE_STEP;
}

void l2_hold(L2 *l2, int64_t first_line, int64_t end_line, bool dirty)
{
    assert(l2->sets);
    for (int64_t line = first_line; line < end_line; line++) {
        if (!l2_has_uses_left(l2, 1))
            l2_renumber(l2);
        const Home home = l2_home(l2, line);
        l2_use(home, l2_look_up(l2, home), l2_take_uses(l2, 1) | (dirty ? USE_DIRTY : 0));
    }
}

void l2_discard(L2 *l2, int64_t first_line, int64_t end_line)
{
    assert(l2->sets);
    const bool reaches_all = end_line - first_line >= l2->set_count;
    for (int64_t i = 0; i < min_i64(end_line - first_line, l2->set_count); i++) {
        L2Set *set = reaches_all ? &l2->sets[i] : l2_home(l2, first_line + i).set;
        for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
            const int64_t line = set->tags[way] ? l2_line_in(l2, set, way) : -1;
            if (first_line <= line && line < end_line) {
                set->tags[way] = 0;
                set->last_uses[way] = 0;
            }
        }
    }
}
