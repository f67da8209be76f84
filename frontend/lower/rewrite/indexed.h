// Makes the ops that are driven by indices legal. An indexed move needs its data and its indices to
// lie evenly in GM, so any that do not get a copy. A gather or a scatter in UB is cut up if its
// axis is too long.
//
//                                             %2 = copy %1
//     %2 = index_select %0, %1 (a cat)   =>   %3 = index_select %0, %2
//
//                                             %3 = scatter_elements %0[:n], %1, %2
//     %3 = scatter_elements %0, %1, %2   =>   %4 = scatter_elements %0[n:], %1, %2
//                                             %5 = cat %3, %4
#pragma once

#include "frontend/lower/rewrite/rewriter.h"
#include "frontend/lower/target.h"

// Adds the nodes that stand for the rewriter's original, and returns the last.
NodeId add_legal_indexed(Rewriter *rw, const Target *target);
