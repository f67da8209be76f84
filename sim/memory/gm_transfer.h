// A move to or from GM, and how far it has got through the memory system.
#pragma once

#include "sim/memory/footprint.h"

// This is a shape in its place.
typedef struct {
    TransferShape *shape;
    uint32_t tensor;
    int64_t offset_bytes;
} GmMove;

// These parts of a stretch of time are waiting, and the rest is working.
typedef struct {
    int64_t l2_cycles, hbm_cycles;
} MemoryWait;

// A transfer is a move that is under way.
typedef struct {
    const TransferShape *shape;
    const Chunk *chunk, *end; // These are still to go.
    int64_t line;             // Their lines count from this one.
    int64_t last_fetched_line;
    struct TensorSpan *span;
    struct Port *port;
    uint32_t task, core;

    // The rest is for the caller, once the last chunk has gone.
    MemoryWait wait;        // It lies between the first chunk and the cycle that the last returned.
    MemoryWait tail_wait;   // It lies between that cycle and the next field.
    int64_t complete_cycle; // The data has arrived, and so has that of the pipe's earlier moves.
    int64_t write_queue_cycles; // Its short writes have waited this long for their lines.
    Traffic traffic;
} GmTransfer;

static inline bool transfer_is_sent(const GmTransfer *transfer)
{
    return transfer->chunk == transfer->end;
}
