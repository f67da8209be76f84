// The first way of fusing: ops whose elements line up become members of one cluster.
#pragma once

#include "frontend/lower/fuse/fuser.h"

// Puts the op in a cluster with its latest producers, or a product with others like it. Failing
// that, it gets a cluster of its own. Its producers must have theirs. `scope` may be NO_INDEX.
void join_cluster(Fuser *fuser, NodeId id, uint32_t scope);

// Merges a vector cluster into its nearest consumer or producer, if there is just one and it suits.
void merge_with_neighbour(Fuser *fuser, uint32_t cluster, Direction direction);
