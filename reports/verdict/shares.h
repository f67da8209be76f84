// Shares a run's cycles among what could bound it.
#pragma once

#include "reports/verdict/evidence.h"

typedef struct {
    int64_t cycles[BOUND_COUNT];
    struct {
        const LabelEvidence *label;
        int64_t cycles;
    } most[BOUND_COUNT];
} Shares;

Shares share_out(const Evidence *evidence);
Bound largest_share(const Shares *shares);

// Says what bounds one operator of a sequence, whose launches are all its own.
Bound operator_bound(const LabelEvidence *label);
