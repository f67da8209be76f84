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
    uint32_t whole_axes; // No vector tile may cut these.
} Choice;

// Zero-initialise it. One table serves one chip, one scheduler and one state of L2.
typedef struct {
    VEC(Choice) list;
    Map index;
} Choices;

// Fills in whatever `asked` leaves at 0. A stated tile must be legal, and leaves no trial to make.
MatmulPlan choose_matmul_plan(Choices *choices, const CubeJob *job, const MatmulPlan *asked);

// `merge` is the kernel's `vec_nbuffer`. It returns the choice, whose plan taken_vector_plan gives.
uint32_t choose_vector_plan(Choices *choices, const Chip *chip, const VectorProblem *problem,
                            int64_t merge);

static inline VectorPlan taken_vector_plan(const Choices *choices, uint32_t choice)
{
    const Choice *own = &choices->list.items[choice];
    return own->plans.items[own->taken].vector;
}

// The planner does not know every buffer that the code needs, so the compiler may find that a tile
// does not fit UB. This leaves the choice only smaller tiles, and readies the table for compiling
// again. It returns false if there is no smaller one.
bool withdraw_vector_plan(Choices *choices, uint32_t choice);

void choices_free(Choices *choices);
