// A shortlist holds the plans that the estimates favour for one product or one chain of vector ops.
#pragma once

#include "frontend/plan/cube_tile.h"
#include "frontend/plan/vector_tile.h"

enum { PLAN_TRAITS = 6 };

typedef struct {
    union {
        MatmulPlan cube;
        VectorPlan vector;
    };
    double cycles; // This is the estimate.
    // Plans whose traits are near each other, as ratios, are likely to be misjudged alike.
    int64_t traits[PLAN_TRAITS];
} PricedPlan;

// The favourite comes first. Release it with VEC_FREE.
typedef VEC(PricedPlan) Shortlist;

// Adds the plan in order of price, and drops the dearest beyond `limit`. A plan of the very same
// price as another is left out, since it all but surely gives the same program.
void shortlist_add(Shortlist *list, const PricedPlan *plan, size_t limit);
