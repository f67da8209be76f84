// This part of the memory system finds out what a chunk's requests meet in L2.
#pragma once

#include "sim/memory/memory.h"
#include "sim/memory/turns.h"

// Looks up the lines of the transfer's next chunk, and counts them in its traffic.
Outcome access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle);

// The host fetches the state that access_lines will look at first, while other events go by.
ALWAYS_INLINE void foresee_chunk(const MemorySystem *memory, const GmTransfer *transfer)
{
    line_table_prefetch(&memory->lines, transfer->line + transfer->chunk->lines.first_line);
}

// Fetches a chunk of the prefetched tensor's next absent lines, if it has any.
Outcome prefetch_lines(MemorySystem *memory, int64_t cycle);
