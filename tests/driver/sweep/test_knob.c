#include "driver/tune/knob.h"

#include <criterion/criterion.h>
#include <math.h>

// Values 0 to 199 on one axis, with estimates that know nothing.
static Knob line_of_values(void)
{
    Knob knob = {.spread = 0.2, .governed_cycles = 1000};
    for (int i = 0; i < 200; i++)
        VEC_PUSH(&knob.candidates,
                 (Candidate){.text = i ? "x" : NULL, .feature = {i / 40.0}, .size = i + 1});
    VEC_PUSH(&knob.observations, (Observation){0});
    return knob;
}

static uint32_t most_promising(Knob *knob, const IndexVec *pending)
{
    knob_appraise(knob, pending);
    uint32_t best = 0;
    for (uint32_t i = 1; i < knob->candidates.count; i++)
        if (knob->candidates.items[i].promise > knob->candidates.items[best].promise)
            best = i;
    return best;
}

static double valley(uint32_t value)
{
    return 700 + pow(value - 130.0, 2) / 56;
}

Test(knob, finds_the_bottom_of_a_valley_in_a_few_runs)
{
    Knob knob = line_of_values();
    for (int run = 0; run < 8; run++) {
        const uint32_t next = most_promising(&knob, &(IndexVec){0});
        knob.governed_cycles = valley(knob.current);
        knob_observe(&knob, next, valley(next) - valley(knob.current));
        knob.current = knob_favourite(&knob);
    }
    cr_assert_lt(valley(knob.current), 1.002 * valley(130), "stopped at %u", knob.current);
    knob_free(&knob);
}

Test(knob, one_that_does_nothing_loses_its_promise)
{
    Knob knob = line_of_values();
    const double at_first = knob.candidates.items[most_promising(&knob, &(IndexVec){0})].promise;
    for (int run = 0; run < 4; run++)
        knob_observe(&knob, most_promising(&knob, &(IndexVec){0}), 0);
    cr_assert_lt(knob.candidates.items[most_promising(&knob, &(IndexVec){0})].promise,
                 at_first / 3);
    knob_free(&knob);
}

Test(knob, a_round_is_not_spent_on_neighbours)
{
    Knob knob = line_of_values();
    uint32_t first = most_promising(&knob, &(IndexVec){0});
    const uint32_t second = most_promising(&knob, &(IndexVec){&first, 1, 1});
    cr_assert_gt(abs((int)first - (int)second), 20);
    knob_free(&knob);
}
