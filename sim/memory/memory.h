// The memory system is each core's ports, the shared L2, and HBM.
//
// It has no events of its own. The caller advances every transfer one chunk at a time, and must
// make all calls in order of `cycle`.
#pragma once

#include "isa/program.h"
#include "sim/memory/gm_transfer.h"

typedef struct MemorySystem MemorySystem;

// Returns how many lines L2 holds. Consecutive lines from address 0 fill it with no eviction.
int64_t memory_l2_lines(const Chip *chip);

// Starts with L2 empty, and borrows `chip`. A caller that stays within the first memory_l2_lines
// of the address space may clear `may_evict`, which saves time and changes no result.
MemorySystem *memory_new(const Chip *chip, bool may_evict);
void memory_free(MemorySystem *memory);

// Returns to cycle 0 with empty queues and counters, and keeps what L2 holds. It borrows the
// verified `program` for the launch. Each tensor starts at its entry of `addresses`.
void memory_begin_launch(MemorySystem *memory, const Program *program, const int64_t *addresses);

// Fills an empty L2, which may evict, with dirty lines from somewhere past `end_line`.
void memory_fill_dirty(MemorySystem *memory, int64_t end_line);

// Gives L2 the lines that another's holds, between launches.
void memory_copy_l2(MemorySystem *memory, const MemorySystem *other);

// Makes lines the newest in L2, between launches. What they displace is gone at no cost.
void memory_hold(MemorySystem *memory, int64_t first_line, int64_t end_line, bool dirty);

// Drops lines from L2, with no write-back, because a new buffer has taken their addresses.
void memory_discard(MemorySystem *memory, int64_t first_line, int64_t end_line);

// Returns the addresses at which a tensor of the launch starts and ends.
void memory_locate(const MemorySystem *memory, uint32_t tensor, int64_t *start, int64_t *end);

// Prepares a transfer of `task`, whose shape must last until the launch has ended. `core` counts
// cube cores, then vector cores. Each pipe has one transfer at a time.
void memory_start(MemorySystem *memory, GmTransfer *transfer, GmMove move, Pipe pipe, uint32_t task,
                  uint32_t core);

// Issues the next chunk at `cycle`. Returns the later cycle at which the pipe's next may go.
int64_t memory_advance(MemorySystem *memory, GmTransfer *transfer, int64_t cycle);

// Fetches the next chunk of the tensors marked for prefetch. Call it at cycle 0 and then at each
// cycle that it returns, until that is negative or the last task has ended.
int64_t memory_prefetch(MemorySystem *memory, int64_t cycle);

// Returns when HBM will have served all that was asked of it. A run may not end sooner.
int64_t memory_drained_cycle(const MemorySystem *memory);

// Ends the launch, complete or not, and hands its counters over. Release them with
// memory_stats_free.
MemoryStats memory_end_launch(MemorySystem *memory);
