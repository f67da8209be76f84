// Which ops of a segment share their tasks.
#pragma once

#include "frontend/lower/lowering.h"

// Groups the working nodes in [first, end), whose edges are known, and settles their tiles.
void fuse_segment(Lowering *lw, NodeId first, NodeId end);

// The group in whose tasks the node is computed, or NO_INDEX.
uint32_t host_of(const Lowering *lw, NodeId id);
