#include "sim/timing/slots.h"

#include <string.h>

CoreRange range_new(uint32_t first, uint32_t count)
{
    CoreRange range = {
        .first = first, .count = count, .cores = MEM_NEW(CoreSlots, count), .free_count = count};
    for (uint32_t core = first + count; core-- > first;)
        VEC_PUSH(&range.idle, core);
    return range;
}

void range_free(CoreRange *range)
{
    free(range->cores);
    VEC_FREE(&range->idle);
}

uint32_t range_pick(CoreRange *range)
{
    if (range->idle.count > 0)
        return VEC_LAST(&range->idle);
    uint32_t at = range->next_pending;
    while (range->cores[at].is_pending)
        at = (at + 1) % range->count;
    range->next_pending = (at + 1) % range->count;
    return range->first + at;
}

// Only a pinned task takes a core from anywhere but the top of the stack.
static void leave_stack(IndexVec *idle, uint32_t core)
{
    size_t at = --idle->count;
    while (idle->items[at] != core)
        at--;
    memmove(idle->items + at, idle->items + at + 1, (idle->count - at) * sizeof core);
}

void range_post(CoreRange *range, uint32_t core)
{
    CoreSlots *slots = &range->cores[core - range->first];
    if (slots->held++ == 0)
        leave_stack(&range->idle, core);
    slots->is_pending = true;
    range->free_count--;
}

void range_acknowledge(CoreRange *range, uint32_t core)
{
    range->cores[core - range->first].is_pending = false;
    range->free_count++;
}

void range_retire(CoreRange *range, uint32_t core)
{
    if (--range->cores[core - range->first].held == 0)
        VEC_PUSH(&range->idle, core);
}
