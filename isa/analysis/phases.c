#include "isa/analysis/phases.h"

#include <string.h>

// Each write is compared with every range of its tensor.
enum { MAX_RANGES = 64 };

static bool boxes_equal(const Box *a, const Box *b)
{
    return a->offset_bytes == b->offset_bytes && a->run_bytes == b->run_bytes &&
           memcmp(a->count, b->count, sizeof a->count) == 0 &&
           memcmp(a->stride_bytes, b->stride_bytes, sizeof a->stride_bytes) == 0;
}

Phases *phases_find(const PhasesVec *all, const Box *range)
{
    VEC_EACH (phases, all)
        if (boxes_equal(&phases->range, range))
            return phases;
    return NULL;
}

void phases_start(PhasesVec *all, const Box *range)
{
    if (all->count < MAX_RANGES)
        VEC_PUSH(all, (Phases){.range = *range});
}

void phases_write(Phases *phases, const PitchVote *vote, const Box *box, TaskAccess write,
                  Encounters *encounters)
{
    if (phases->loads.count) {
        history_free(phases->latest);
        phases->latest = history_new(vote);
        VEC_EACH (load, &phases->loads)
            history_access(phases->latest, &phases->range, *load, true, encounters);
        phases->loads.count = 0;
    }
    encounters->clashes.count = 0;
    if (phases->latest)
        history_access(phases->latest, box, write, true, encounters);
}

void phases_free(PhasesVec *all)
{
    VEC_EACH (phases, all) {
        history_free(phases->latest);
        VEC_FREE(&phases->loads);
    }
    VEC_FREE(all);
}
