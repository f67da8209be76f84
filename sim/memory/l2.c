#include "sim/memory/l2.h"

#include <assert.h>
#include <string.h>

static int64_t sets_bytes(const L2 *l2)
{
    return round_up(l2->set_count, SHUFFLED_SETS) * (int64_t)sizeof(L2Set);
}

// Sets are visited at random, which is much quicker on whole huge pages.
static L2Set *new_sets(int64_t bytes)
{
    L2Set *sets =
        host_alloc_bulk(bytes < HUGE_PAGE_BYTES ? bytes : round_up(bytes, HUGE_PAGE_BYTES));
    if (!sets)
        mem_exhausted();
    return sets;
}

L2 l2_new(const Chip *chip, bool may_evict)
{
    L2 l2 = {.set_count = l2_set_count(chip),
             .next_use = FIRST_USE,
             .has_avx2 = host_simd_level() != SIMD_PORTABLE};
    l2.sets = may_evict ? new_sets(sets_bytes(&l2)) : NULL;
    l2.span = l2_span(l2.set_count, 0);
    VEC_OF_ZEROS(&l2.group_uses, NO_GROUP + 1);
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++)
        l2.ways[way] = way < chip->l2.ways ? way : INT32_MAX;
    return l2;
}

L2 l2_copy(const L2 *l2)
{
    L2 copy = *l2;
    copy.sets = memcpy(new_sets(sets_bytes(l2)), l2->sets, (size_t)sets_bytes(l2));
    VEC_OF_ZEROS(&copy.group_uses, l2->group_uses.count);
    memcpy(copy.group_uses.items, l2->group_uses.items, l2->group_uses.count * sizeof(Use));
    return copy;
}

void l2_free(L2 *l2)
{
    host_free_bulk(l2->sets);
    VEC_FREE(&l2->group_uses);
}

static void renumber_set(const L2 *l2, L2Set *set)
{
    Use before[CHIP_MAX_L2_WAYS];
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++)
        before[way] = l2_true_use(l2, set->last_uses[way]);
    for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
        Use rank = 0;
        for (int32_t other = 0; other < CHIP_MAX_L2_WAYS; other++)
            rank += before[other] < before[way];
        if (set->tags[way])
            set->last_uses[way] = (FIRST_USE + rank * USE_STEP) | (before[way] & USE_DIRTY);
    }
}

void l2_renumber(L2 *l2)
{
    for (int64_t set = 0; l2->sets && set < l2->set_count; set++)
        renumber_set(l2, l2_set(l2, set));
    l2->next_use = FIRST_USE + CHIP_MAX_L2_WAYS * USE_STEP;
    l2->group_uses.count = NO_GROUP + 1;
}

Group l2_form_group(L2 *l2, const Home *homes, int32_t count, Use first_use)
{
    if (count > MAX_GROUP_LINES)
        return NO_GROUP;
    for (const Home *home = homes; home < homes + count; home++)
        if (home->set->tags[home->way] != home->tag)
            return NO_GROUP;
    const Group group = (Group)l2->group_uses.count;
    VEC_PUSH(&l2->group_uses, first_use);
    for (int32_t i = 0; i < count; i++) {
        Use *last_use = &homes[i].set->last_uses[homes[i].way];
        *last_use = (group * GROUP_STEP + i * USE_STEP) | (*last_use & USE_DIRTY);
    }
    return group;
}

void l2_hold(L2 *l2, int64_t first_line, int64_t end_line, bool dirty)
{
    assert(l2->sets);
    for (int64_t line = first_line; line < end_line; line++) {
        if (!l2_has_numbers_left(l2, 1))
            l2_renumber(l2);
        const Home home = l2_home(l2, line);
        l2_use(l2, home, l2_look_up(l2, home), l2_take_uses(l2, 1) | (dirty ? USE_DIRTY : 0));
    }
}

void l2_discard(L2 *l2, int64_t first_line, int64_t end_line)
{
    assert(l2->sets);
    const bool reaches_all = end_line - first_line >= l2->set_count;
    for (int64_t i = 0; i < min_i64(end_line - first_line, l2->set_count); i++) {
        L2Set *set = reaches_all ? l2_set(l2, i) : l2_home(l2, first_line + i).set;
        for (int32_t way = 0; way < CHIP_MAX_L2_WAYS; way++) {
            const int64_t line = set->tags[way] ? l2_line_in(l2, set, way) : -1;
            if (first_line <= line && line < end_line) {
                set->tags[way] = 0;
                set->last_uses[way] = 0;
            }
        }
    }
}
