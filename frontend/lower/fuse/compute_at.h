// The second way of fusing, for a producer that reaches its consumer through views: the consumer's
// tasks compute the producer's tiles as they need them.
#pragma once

#include "frontend/lower/fuse/fuser.h"

// Has a vector cluster computed at its only consumer where that pays, and leaves it a root
// otherwise. Either way it settles the cluster's tile, so consumers must come first.
void compute_at_consumer_or_root(Fuser *fuser, uint32_t index);
