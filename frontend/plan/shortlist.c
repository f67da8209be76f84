#include "frontend/plan/shortlist.h"

void shortlist_add(Shortlist *list, const PricedPlan *plan, size_t limit)
{
    VEC_EACH (listed, list)
        if (listed->cycles == plan->cycles)
            return;
    if (list->count < limit)
        VEC_PUSH(list, *plan);
    else if (plan->cycles >= VEC_LAST(list).cycles)
        return;
    size_t place = list->count - 1;
    for (; place > 0 && list->items[place - 1].cycles > plan->cycles; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = *plan;
}
