// Finds the vector ops that a kernel forces together: those of one scope id that are connected or,
// with `merge_parallel`, all of that id. Where a value leaves such a set and comes back, as through
// a product, the set is parted so that the tasks have an order.
//
//     scope 1: %1 = exp %0, %2 = abs %1          scope A: %1, %2
//              %3 = matmul %2, %w          =>
//              %4 = + %3, %2                     scope B: %4
#pragma once

#include "frontend/lower/fuse/fuser.h"

typedef struct {
    NodeId id;
    uint32_t scope; // It indexes the fusion's scopes, or is NO_INDEX.
} ScopedOp;

typedef VEC(ScopedOp) ScopedOps;

// Lists the segment's ops that need a cluster, producers first and each scope's in a row, and adds
// their scopes to the fusion. Without scopes, this is program order. The caller frees the list.
ScopedOps order_by_scope(Fuser *fuser);

// Gives the scope its clusters, which are those from `first_cluster` on, and them one level and
// root.
void close_scope(Fuser *fuser, uint32_t index, size_t first_cluster);
