// A lookahead lists GM that a task is about to load. An mmad hardly touches the host's memory, so
// it asks for these lines between its tiles, much as the chip's own loads overlap its arithmetic.
// Only speed depends on this.
#pragma once

#include "base/host.h"

enum { LOOKAHEAD_LOADS = 4 };

// This is what is left of one load: `runs` runs, the first from `at_bytes` on.
typedef struct {
    const uint8_t *run;
    int64_t at_bytes, run_bytes, stride_bytes, runs;
    uint32_t turn; // Its instruction has this turn.
} UpcomingLoad;

// This queue holds the loads from `first` up to `end`, modulo its size. Zero-initialise it.
typedef struct {
    UpcomingLoad loads[LOOKAHEAD_LOADS];
    uint32_t first, end;
    uint32_t next_turn; // This is the first instruction not looked at yet.
} Lookahead;

static inline void lookahead_fetch(Lookahead *ahead, int64_t lines)
{
    for (; lines > 0 && ahead->first != ahead->end; lines--) {
        UpcomingLoad *load = &ahead->loads[ahead->first % LOOKAHEAD_LOADS];
        __builtin_prefetch(load->run + load->at_bytes, 0, 2);
        load->at_bytes += CACHE_LINE_BYTES;
        if (load->at_bytes < load->run_bytes)
            continue;
        load->at_bytes = 0;
        if (--load->runs > 0)
            load->run += load->stride_bytes;
        else
            ahead->first++;
    }
}
