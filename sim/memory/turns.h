// Readers take turns at a line, from its arrival on, and so do short writes. These functions go
// through a chunk's lines in turn, update their states, and sum the waits.
#pragma once

#include "sim/memory/state.h"

// An outcome is what a chunk's requests met. Waits are in cycles from its issue, on top of a hit's
// latency.
typedef struct {
    int64_t fetch_wait_sum;     // The requests waited this long for HBM, in all.
    int64_t line_wait_sum;      // They waited this long for other readers.
    int64_t longest_fetch_wait; // It concerns the lines that others were fetching.
    int64_t longest_write_wait; // It concerns short writes.
    int64_t hbm_read_bytes, hbm_write_bytes;
    int64_t hbm_jumps; // So many reads from HBM were of neither the last line read nor the next.
} Outcome;

// A visit is one chunk at its lines. Their states, and what each met in L2, are in `memory`.
typedef struct {
    const MemorySystem *memory;
    const Chunk *chunk;
    int64_t first_line, cycle;
    int64_t last_fetched_line; // It carries over from one chunk of a transfer to the next.
    int64_t missed_bytes;
    Outcome outcome;
} Visit;

// These three take any chunk.
void turns_read(Visit *visit);
void turns_write(Visit *visit);
void turns_add_atomically(Visit *visit);

// These two are turns_read for the usual chunks: one whose lines ascend and are all present and
// free, and one whose lines are all absent.
void turns_read_free(Visit *visit);
void turns_read_absent(Visit *visit);

// Reads a band whose lines are arriving. Returns whether any had to be waited for.
bool turns_read_arriving(Visit *visit, LineState *turns);

// Fetches the line of a prefetch, for which nothing waits.
void turns_prefetch(Visit *visit, int64_t line, LineState *state, Meeting meeting);

static inline double hbm_service_cycles(const MemorySystem *memory, const Outcome *outcome)
{
    const int64_t jump_bytes = outcome->hbm_jumps * memory->hbm_jump_bytes;
    return (double)(outcome->hbm_read_bytes + jump_bytes) * memory->hbm_read_cycles_per_byte +
           (double)outcome->hbm_write_bytes * memory->hbm_write_cycles_per_byte;
}
