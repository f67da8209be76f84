// Sorts the subgraphs of each instance into kinds, of which all are alike, and applies the merge
// maps' numbered keys.
//
// PyPTO numbers the kinds on each type of core in an order that puts producers first. What it does
// with independent kinds rests on the order of its internal ops. So a kind takes a key's count only
// if every number that it could have gives the same; otherwise a notice says so.
//
//     scores = matmul(q, k), out = matmul(softmax(scores), v)    =>    cube kinds 0 and 1
#pragma once

#include "frontend/lower/merge/subgraphs.h"

// Fills in `like_count`, `merge_count`, the neighbours and the lists of like roots.
void find_kinds(const FusedGraph *fused, Subgraphs *subgraphs, Diag *diag);
