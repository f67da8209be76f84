// This part of the memory system finds out what a chunk's requests meet in L2.
#pragma once

#include "sim/memory/memory.h"
#include "sim/memory/state.h"

// An outcome is what the requests met. Waits are in cycles from the chunk's issue, on top of a
// hit's latency.
typedef struct {
    int64_t fetch_wait_sum;     // The requests waited this long for HBM, in all.
    int64_t line_wait_sum;      // They waited this long for other readers.
    int64_t longest_fetch_wait; // It concerns the lines that others were fetching.
    int64_t longest_write_wait; // It concerns short writes, which take turns at a line.
    int64_t hbm_read_bytes, hbm_write_bytes;
    int64_t hbm_jumps; // So many reads from HBM were of neither the last line read nor the next.
} Outcome;

// Looks up the lines of the transfer's next chunk, and counts them in its traffic.
Outcome access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle);

// The host fetches the state that access_lines will look at first, while other events go by.
ALWAYS_INLINE void foresee_chunk(const MemorySystem *memory, const GmTransfer *transfer)
{
    line_table_prefetch(&memory->lines, transfer->line + transfer->chunk->lines.first_line);
}

// Fetches a chunk of the prefetched tensor's next absent lines, if it has any.
Outcome prefetch_lines(MemorySystem *memory, int64_t cycle);

static inline double hbm_service_cycles(const MemorySystem *memory, const Outcome *outcome)
{
    const int64_t jump_bytes = outcome->hbm_jumps * memory->chip->hbm.jump_bytes;
    return (double)(outcome->hbm_read_bytes + jump_bytes) * memory->hbm_read_cycles_per_byte +
           (double)outcome->hbm_write_bytes * memory->hbm_write_cycles_per_byte;
}
