// The compiler asks here for whatever a kernel leaves at `auto`. Like ops share one choice, which
// is shortlisted once, however often the graph is compiled.
#pragma once

#include "base/map.h"
#include "frontend/plan/cube_price.h"
#include "frontend/plan/shortlist.h"

typedef struct {
    Shortlist plans;
    uint32_t taken; // The compiler is given this plan, which is the favourite until a trial wins.
    double weight;  // It governs this many ops, each counted by its share of the chip's cores.
} Choice;

// Zero-initialise it. One table serves one chip, one scheduler and one state of L2.
typedef struct {
    VEC(Choice) list;
    Map index;
} Choices;

// Fills in whatever `asked` leaves at 0. A stated tile must be legal, and leaves no trial to make.
MatmulPlan choose_matmul_plan(Choices *choices, const CubeJob *job, const MatmulPlan *asked);

// `merge` is the kernel's `vec_nbuffer`.
VectorPlan choose_vector_plan(Choices *choices, const Chip *chip, const VectorProblem *problem,
                              int64_t merge);

void choices_free(Choices *choices);
