// This part of the memory system brings a chunk's lines into an L2 that may evict, and counts the
// write-backs of what they displace.
#pragma once

#include "sim/memory/state.h"

// Uses the lines, of which none is banded, in turn from `first_use` on, which may have USE_DIRTY.
// It sets memory->homes for each, and memory->meetings for each miss. Returns the number of
// misses.
int32_t fill_lines(MemorySystem *memory, LineList lines, Use first_use);
