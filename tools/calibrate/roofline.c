#include "tools/calibrate/roofline.h"

#include <math.h>

typedef enum { TERM_OVERHEAD, TERM_CUBE, TERM_HBM, TERM_L2, TERM_COUNT } Term;

// The overhead is in µs, and the other terms multiply a least time.
static double predicted_us(const double terms[TERM_COUNT], const Measurement *measurement)
{
    const LeastTimes *least = &measurement->least;
    return terms[TERM_OVERHEAD] +
           fmax(terms[TERM_CUBE] * least->cube_us,
                terms[TERM_HBM] * least->hbm_us + terms[TERM_L2] * least->l2_us);
}

static double total_error(const Measurements *all, Family family, const double terms[TERM_COUNT])
{
    double sum = 0;
    VEC_EACH (measurement, &all->list)
        if (measurement->family == family && !measurement->held_out)
            sum += fabs(predicted_us(terms, measurement) / measurement->measured - 1);
    return sum;
}

// Tries every combination of raising, keeping and lowering the terms, since the larger of two terms
// hides the other from a search that moves one at a time.
static bool improve(const Measurements *all, Family family, double factor, double terms[TERM_COUNT])
{
    enum { MOVES = 3 * 3 * 3 * 3 };
    _Static_assert(TERM_COUNT == 4, "MOVES has a factor for each term");
    double start[TERM_COUNT];
    memcpy(start, terms, sizeof start);
    const double before = total_error(all, family, start);
    double least = before;
    for (int32_t move = 0; move < MOVES; move++) {
        double moved[TERM_COUNT];
        for (int32_t term = 0, digits = move; term < TERM_COUNT; term++, digits /= 3)
            moved[term] = start[term] * pow(factor, digits % 3 - 1);
        const double error = total_error(all, family, moved);
        if (error < least) {
            least = error;
            memcpy(terms, moved, sizeof moved);
        }
    }
    return least < before * 0.9999;
}

void fit_rooflines(Measurements *all)
{
    static const double factors[] = {2, 1.4, 1.15, 1.05, 1.01};
    for (Family family = 0; family < FAMILY_COUNT; family++) {
        if (!families[family].has_roofline)
            continue;
        double terms[TERM_COUNT] = {4, 1.3, 1.3, 1.3};
        for (size_t i = 0; i < COUNT_OF(factors); i++)
            while (improve(all, family, factors[i], terms))
                continue;
        VEC_EACH (measurement, &all->list)
            if (measurement->family == family)
                measurement->roofline_us = predicted_us(terms, measurement);
    }
}
