// A transfer is a move to or from GM that is under way.
#pragma once

#include "sim/memory/bursts.h"
#include "sim/traffic.h"

// It is plain data, of which only the first two fields are for the caller to read.
typedef struct {
    Traffic traffic;            // It counts this move so far.
    int64_t write_queue_cycles; // Its short writes have waited this long for their lines.

    uint32_t tensor, task, core;
    const RouteCost *route;
    Pipe pipe;
    bool writes, atomic;
    BurstWalk walk;
    int64_t min_cycles; // It holds the port for at least this long.
    BurstRules rules;
    int64_t splits;         // It counts those of line_requests so far.
    double conflict_cycles; // Each of its bursts loses this much to the one before.
    int64_t port_cycles;    // It has held the port for this long so far.
    int64_t last_fetched_line;
} GmTransfer;
