// This part of the memory system brings a chunk's lines into an L2 that may evict, and counts the
// write-backs of what they displace.
#pragma once

#include "sim/memory/state.h"

// Uses the lines in turn, from `first_use` on, which may have USE_DIRTY. It sets memory->hits and
// memory->writebacks for each.
void fill_lines(MemorySystem *memory, LineList lines, Use first_use);
