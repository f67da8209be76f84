// The memory system: each core's ports, the shared L2, and HBM.
//
// It has no events of its own. The caller advances every transfer one chunk at a time, and must
// make all calls in order of `cycle`.
#pragma once

#include "isa/program.h"
#include "sim/timing/bursts.h"
#include "sim/traffic.h"

typedef struct MemorySystem MemorySystem;

// A move to or from GM under way. Plain data; only `traffic` is for the caller to read.
typedef struct {
    Traffic traffic; // of this move so far

    uint32_t tensor, task, core;
    Route route;
    bool atomic;
    BurstWalk walk;
    int64_t min_cycles, port_cycles; // its least time on the port, and what it has had so far
    int64_t last_fetched_line;
} GmTransfer;

// How a stretch of time divides; what is not waiting is working.
typedef struct {
    int64_t l2_cycles, hbm_cycles;
} MemoryWait;

typedef struct {
    bool finished;      // that was the last chunk
    int64_t next_cycle; // for the next chunk, or the pipe's next instruction; later than `cycle`
    MemoryWait wait;    // within [cycle, next_cycle)

    // Once finished: when the data has arrived. Never before next_cycle, nor before that of an
    // earlier move on the same pipe.
    int64_t complete_cycle;
    MemoryWait tail_wait; // within [next_cycle, complete_cycle)
} ChunkTiming;

// Starts with L2 empty. Borrows `program`, which must have been verified.
MemorySystem *memory_new(const Program *program);
void memory_free(MemorySystem *memory);

// Returns to cycle 0 and clears the counters, keeping what L2 holds: a warm run is a run, a
// restart, and the same run again.
void memory_restart(MemorySystem *memory);

// Prepares a move of `task`, whose arguments place it. `core` counts cube cores, then vector cores.
void memory_start(const MemorySystem *memory, GmTransfer *transfer, const Instr *move,
                  uint32_t task, uint32_t core);

// Issues the next chunk at `cycle`.
ChunkTiming memory_advance(MemorySystem *memory, GmTransfer *transfer, int64_t cycle);

// Fetches the next chunk of the tensors marked for prefetch. Call it at cycle 0 and then at each
// cycle that it returns, until that is negative or the last task has ended.
int64_t memory_prefetch(MemorySystem *memory, int64_t cycle);

// When HBM will have served all that was asked of it. A run may not end sooner.
int64_t memory_drained_cycle(const MemorySystem *memory);

// Hands the counters over; release them with memory_stats_free. Only memory_free may follow.
MemoryStats memory_take_stats(MemorySystem *memory);
