// The least time that a run's problem could take on its chip. It rests on what the kernel asks for,
// so no tile, merge or scheduler moves it.
#pragma once

#include "reports/verdict/finding.h"

typedef struct {
    Bound roof; // It is BOUND_CUBE, BOUND_VECTOR, BOUND_HBM or BOUND_L2.
    int64_t cycles;
    Sentence sentence; // "1.08x the roofline of ..."
} Roofline;

Roofline roofline_of(const Evidence *evidence);
