// Subgraphs are *like* if the same ops lead up to them, in their instance. As in PyPTO, shapes and
// addresses play no part, but the number of steps that a product takes along K does.
//
//     %2 = exp %0, %3 = exp %1    =>    %2 and %3 have one structure, and %4 has another
//     %4 = exp %2
#pragma once

#include "frontend/lower/fuse/fusion.h"

// Mixes a word into a hash.
static inline uint64_t structure_with(uint64_t structure, uint64_t word)
{
    const uint64_t mixed = (structure ^ word) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return mixed ^ mixed >> 29;
}

// Fills in the `structure` and the `sequel` of each of `ops`.
void find_structures(const FusedGraph *fused, FusedOp *ops);
