// The plain twin of the memory system's walk over lines. It takes one line at a time, keeps each
// set as a list, and remembers no footprint and no band.
#pragma once

#include "sim/memory/lines.h"
#include "sim/memory/memory.h"

enum { PLAIN_LINES = 2048, PLAIN_TENSORS = 5 };

typedef struct {
    bool dirty, fetching;
    bool touched[LINE_SECTORS];
    int64_t cycle;
    int64_t writer, written_at_bytes; // The first is a task plus one.
} PlainLine;

typedef struct {
    const Program *program;
    const int64_t *addresses;
    int64_t sets[PLAIN_LINES][CHIP_MAX_L2_WAYS]; // Each lists its lines plus one, newest first.
    PlainLine lines[PLAIN_LINES];
    int64_t l2_traffic_bytes;
    int64_t writeback_bytes[PLAIN_TENSORS + 1]; // The last counts lines of no tensor.
    HandoffBucket handoffs[HANDOFF_BUCKETS];
} Plain;

// A piece is what one burst covers of one line.
typedef struct {
    int64_t burst_start, from, to;
} Piece;

typedef struct {
    Instr move;
    uint32_t tensor, task;
    VEC(Piece) pieces;
    size_t next_piece;
    int64_t last_fetched_line;
    Traffic traffic;
} PlainTransfer;

void plain_begin_launch(Plain *plain);
void plain_hold(Plain *plain, int64_t line, bool dirty);
void plain_discard(Plain *plain, int64_t line);

// The move's argument is its tensor. The caller frees the pieces.
PlainTransfer plain_start(const Plain *plain, const Instr *move, uint32_t task);

// Both take HBM's backlog and latency from `memory`.
Outcome plain_access(Plain *plain, const MemorySystem *memory, PlainTransfer *transfer,
                     int64_t cycle);
Outcome plain_prefetch(Plain *plain, const MemorySystem *memory, int64_t line, int64_t end_line,
                       int64_t cycle);
