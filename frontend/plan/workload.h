// What the compiler found under each label, and how it cut that up. Tuning and advice ask the
// planner about a label through this, and so need neither the graph nor the compiler's tables.
#pragma once

#include "frontend/plan/cube_tile.h"
#include "frontend/plan/vector_tile.h"

// The label's largest product stands for all, as a batch of as many as make up their work.
typedef struct {
    MatmulProblem problem;      // K is whole here, however it was split.
    MatmulPlan asked;           // The kernel and the settings leave whatever is `auto` at 0.
    MatmulPlan plan;            // This is in effect.
    bool may_split_stated_tile; // Otherwise a stated tile keeps K whole, unless `asked` splits it.
    Conditions conditions;
} CubeWorkload;

// The chain that holds the label's largest vector op stands for all its chains.
typedef struct {
    VectorProblem problem;
    int64_t repeats; // The label's vector work is that of this many such chains.
    Shape tile;      // This is in effect, over the problem's domain.
    int64_t merge;   // The kernel or the settings give `vec_nbuffer` this value.
    bool is_stated;
    // A kernel states a transposition's tile over the input's axes, which swaps these two. They are
    // equal for any other op.
    int32_t swapped_axes[2];
} VectorWorkload;

typedef struct {
    int64_t tiles[CORE_KIND_COUNT]; // Its tasks were merged from these; 0 if it has no such work.
    // Under an AICPU, an instance has so many like its largest op's, and no task merges more.
    int64_t like_tiles[CORE_KIND_COUNT];
    CubeWorkload cube;
    VectorWorkload vector;
} Workload;

// They are indexed like the program's labels.
typedef VEC(Workload) Workloads;

static inline void workloads_free(Workloads *workloads)
{
    VEC_EACH (workload, workloads)
        VEC_FREE(&workload->vector.problem.ops);
    VEC_FREE(workloads);
}
