// A handoff is a read of a line that another task of the launch wrote last. Handoffs are counted by
// how much passed through L2 in between, and affect no time.
#pragma once

#include "sim/memory/footprint.h"
#include "sim/memory/line_state.h"
#include "sim/memory/line_table.h"

// Its low half is a task plus one, and its high half says how much had passed through L2 by then.
typedef uint64_t Writer;

typedef struct {
    LineList lines;
    Writer writer;
} Write;

typedef struct {
    int64_t l2_traffic_bytes; // The caller adds to this.
    LineTable writers;
    // These go into the table only once something is read, which is often never.
    VEC(Write) unfiled;
} Handoffs;

Handoffs handoffs_new(void);
void handoffs_free(Handoffs *handoffs);

// The launch will use the lines before `end_line`.
void handoffs_begin_launch(Handoffs *handoffs, int64_t end_line);

void handoffs_note_write(Handoffs *handoffs, LineList lines, uint32_t task);

// This sums up the writers of some lines, and holds until one of them is written again.
typedef struct {
    Writer oldest, newest; // A line that no task has written counts as 0.
    uint32_t lowest_task, highest_task;
} Writers;

Writers handoffs_survey(Handoffs *handoffs, LineList lines);

typedef struct {
    const Chunk *chunk;
    int64_t first_line;
    const Meeting *meetings; // It may be NULL if every part hit.
    Writers writers;
    uint32_t task;
} HandoffRead;

// Adds a read's handoffs to `traffic` and `buckets`.
void handoffs_count(const Handoffs *handoffs, const HandoffRead *read, Traffic *traffic,
                    HandoffBucket *buckets);
