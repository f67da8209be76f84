// This half of the memory system finds out what a chunk's requests meet in L2, line by line.
#pragma once

#include "sim/memory/state.h"
#include "sim/memory/transfer.h"

// A chunk records what its requests asked for and met. Waits are in cycles from its issue, on top
// of a hit's latency.
typedef struct {
    int64_t requests, request_bytes;
    int64_t fetch_wait_sum;     // The requests waited this long for HBM, in all.
    int64_t line_wait_sum;      // They waited this long for other readers.
    int64_t longest_fetch_wait; // It concerns the lines that others were fetching.
    int64_t longest_write_wait; // It concerns short writes, which take turns at a line.
    int64_t hbm_read_bytes, hbm_write_bytes;
    int64_t hbm_jumps; // So many reads from HBM were of neither the last line read nor the next.
} Chunk;

// Looks up the transfer's next lines, and counts them in its traffic.
Chunk access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle);

// Fetches the absent ones among the prefetched tensor's next lines.
Chunk prefetch_lines(MemorySystem *memory, int64_t cycle);

static inline double hbm_service_cycles(const MemorySystem *memory, const Chunk *chunk)
{
    int64_t jump_bytes = chunk->hbm_jumps * memory->chip->hbm.jump_bytes;
    return (double)(chunk->hbm_read_bytes + jump_bytes) * memory->hbm_read_cycles_per_byte +
           (double)chunk->hbm_write_bytes * memory->hbm_write_cycles_per_byte;
}
