// A lookahead lists GM that a task is about to read. An mmad hardly touches the host's memory once
// it has packed its operands, so it asks for these lines as it multiplies, much as the chip's own
// loads overlap its arithmetic. Only speed depends on this.
#pragma once

#include "base/arith.h"
#include "base/host.h"
#include "isa/analysis/box.h"

// More lines than this would push each other out of the host's cache.
enum { LOOKAHEAD_READS = 4, LOOKAHEAD_LINES = 256 * KIB / CACHE_LINE_BYTES };

// This is what is left of one read, whose runs of `run_lines` lie `gap_bytes` apart.
typedef struct {
    const uint8_t *start;
    int64_t at_bytes, gap_bytes;
    int64_t run_lines, lines_left_in_run, lines_left;
} UpcomingRead;

// The reads from `next` up to `count` are still to be fetched. Zero-initialise it.
typedef struct {
    UpcomingRead reads[LOOKAHEAD_READS];
    int32_t next, count;
    int64_t lines; // All the reads had so many when they were added.
} Lookahead;

// Adds a box whose first byte is `start`, if there is room and it has at most one stride.
static inline void lookahead_add(Lookahead *ahead, const uint8_t *start, const Box *box)
{
    if (box->dims > 1 || ahead->count == LOOKAHEAD_READS)
        return;
    const int64_t skew_bytes = (int64_t)((uintptr_t)start % CACHE_LINE_BYTES);
    const int64_t run_lines = ceil_div(skew_bytes + box->run_bytes, CACHE_LINE_BYTES);
    const int64_t lines =
        min_i64(run_lines * (box->dims ? box->count[0] : 1), LOOKAHEAD_LINES - ahead->lines);
    ahead->reads[ahead->count++] = (UpcomingRead){
        .start = start,
        .gap_bytes = box->dims ? box->stride_bytes[0] - run_lines * CACHE_LINE_BYTES : 0,
        .run_lines = run_lines,
        .lines_left_in_run = run_lines,
        .lines_left = lines,
    };
    ahead->lines += lines;
}

// The end of a run takes no branch, since the host would guess it wrong amid the arithmetic.
ALWAYS_INLINE void lookahead_fetch(Lookahead *ahead, int64_t most_lines)
{
    if (ahead->next == ahead->count)
        return;
    UpcomingRead *read = &ahead->reads[ahead->next];
    const int64_t lines = min_i64(most_lines, read->lines_left);
    int64_t at_bytes = read->at_bytes, left_in_run = read->lines_left_in_run;
    for (int64_t i = 0; i < lines; i++) {
        __builtin_prefetch(read->start + at_bytes, 0, 2);
        const int64_t if_run_ends = -(int64_t)(--left_in_run == 0);
        at_bytes += CACHE_LINE_BYTES + (read->gap_bytes & if_run_ends);
        left_in_run += read->run_lines & if_run_ends;
    }
    read->at_bytes = at_bytes;
    read->lines_left_in_run = left_in_run;
    read->lines_left -= lines;
    ahead->next += read->lines_left == 0;
}
