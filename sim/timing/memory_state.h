// What the two halves of the memory system share: memory_lines.c finds out what a chunk's requests
// meet in L2, and memory.c turns that into time.
#pragma once

#include "sim/timing/l2.h"
#include "sim/timing/memory.h"

// One pipe's way to GM.
typedef struct {
    double window_cycle; // when the requests that it has in flight will all have returned
    double hbm_share;    // how much of its latest delay was HBM's, and not L2's
    int64_t complete_cycle;
} Port;

enum { NO_LINE = -2 };       // not next to any line
enum { PORTS_PER_CORE = 3 }; // MTE2, MTE3 and FixPipe

struct MemorySystem {
    const Program *program;
    int64_t *first_lines; // by tensor, and then the end of the address space
    int32_t line_shift;
    L2 l2;
    LineTable writers; // the last task to write each line, and `l2_traffic_bytes` at the time
    int64_t l2_traffic_bytes;

    double l2_cycles_per_request, hbm_read_cycles_per_byte, hbm_write_cycles_per_byte;
    int64_t idle_miss_cycles, load_miss_cycles;
    int64_t miss_cycles;      // at present
    int64_t period_end_cycle; // of the period over which HBM's load is being measured
    double period_busy_cycles;
    double l2_free_cycle, hbm_free_cycle;
    Port *ports;

    uint32_t prefetch_tensor;
    int64_t prefetch_line;
    MemoryStats stats;
};

// What one chunk asked for and met. Waits are in cycles from its issue, on top of a hit's latency.
typedef struct {
    int64_t requests, request_bytes;
    int64_t fetch_wait_sum, line_wait_sum; // over the requests: for HBM, and for other readers
    int64_t longest_fetch_wait;            // for lines that others were fetching
    int64_t hbm_read_bytes, hbm_write_bytes;
    int64_t hbm_jumps; // reads from HBM of a line that is neither the last one read nor the next
} Chunk;

// Looks up the transfer's next lines, and counts them in its traffic.
Chunk access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle);

// Fetches the absent ones among the prefetched tensor's next lines.
Chunk prefetch_lines(MemorySystem *memory, int64_t cycle);

static inline double hbm_service_cycles(const MemorySystem *memory, const Chunk *chunk)
{
    int64_t jump_bytes = chunk->hbm_jumps * memory->program->chip.hbm.jump_bytes;
    return (double)(chunk->hbm_read_bytes + jump_bytes) * memory->hbm_read_cycles_per_byte +
           (double)chunk->hbm_write_bytes * memory->hbm_write_cycles_per_byte;
}

static inline bool route_writes(Route route)
{
    return route >= ROUTE_UB_TO_GM;
}
