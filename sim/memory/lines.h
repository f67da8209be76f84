// This part of the memory system finds out what a chunk's requests meet in L2.
#pragma once

#include "sim/memory/gm_transfer.h"
#include "sim/memory/turns.h"

// Looks up the lines of the transfer's next chunk, and counts them in its traffic.
void access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle, Outcome *outcome);

// The host fetches the records of a new transfer's lines, while other events go by.
void foresee_lines(const MemorySystem *memory, const GmTransfer *transfer);

// Fetches a chunk of the prefetched tensor's next absent lines, if it has any.
Outcome prefetch_lines(MemorySystem *memory, int64_t cycle);
