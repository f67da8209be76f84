// Groups like vector subgraphs as PyPTO does before it merges them: by the first subgraph that each
// takes values from, or by the first that it gives them to, whichever makes fewer groups. One that
// has no such neighbour in its instance stays alone.
//
//     a product in tiles of [128, 64],        =>    bands 0 to 3, and bands 4 to 7
//     then exp in 8 bands of [32, 64]
#pragma once

#include "frontend/lower/merge/subgraphs.h"

typedef struct {
    Subgraph subgraph;
    int64_t group; // Those of one group come in a row.
} Relative;

typedef VEC(Relative) Relatives;

// Lists the subgraphs of `root` and of its followers. The caller frees the list.
Relatives group_relatives(const FusedGraph *fused, const Subgraphs *subgraphs, uint32_t root);
