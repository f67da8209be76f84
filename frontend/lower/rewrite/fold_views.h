// Shortens the way from a view to its elements, so that n views do not each walk through n nodes. A
// view of a view becomes one view, a chain of reshapes at most two, and a long chain of cats one
// cat. A view of a long cat keeps only the parts that it covers.
//
//     %1 = view %0 at [8]                   %2 = view %0 at [10]
//     %2 = view %1 at [2]              =>
//     %9 = cat %3, %4, %5, ...              %10 = view %4 at [1]
//     %10 = view %9, within %4
#pragma once

#include "frontend/lower/dataflow.h"

Dataflow fold_views(const Graph *graph, Arena *arena);
