// A walk is a place in a move's bursts, which can be left and taken up again.
#pragma once

#include "isa/cost/requests.h"

typedef struct {
    Box boxes[2];
    size_t box, box_count;
    int64_t index[BOX_DIMS];
    int64_t start;   // The current burst starts here.
    int64_t address; // Its next byte is here.
} BurstWalk;

static inline bool walk_finished(const BurstWalk *walk)
{
    return walk->box == walk->box_count;
}

static inline void walk_enter_box(BurstWalk *walk, size_t box)
{
    walk->box = box;
    if (!walk_finished(walk))
        walk->start = walk->address = walk->boxes[box].offset_bytes;
}

// `base` is the address of the move's argument.
static inline void walk_begin(BurstWalk *walk, const Chip *chip, const Instr *move, int64_t base)
{
    walk->box_count = move_bursts(chip, move, walk->boxes);
    for (size_t box = 0; box < walk->box_count; box++)
        walk->boxes[box].offset_bytes += base;
    memset(walk->index, 0, sizeof walk->index);
    walk_enter_box(walk, 0);
}

static inline void walk_begin_burst(BurstWalk *walk, int64_t address, int64_t bytes)
{
    walk->boxes[0] = (Box){.offset_bytes = address, .run_bytes = bytes};
    walk->box_count = 1;
    walk_enter_box(walk, 0);
}

// A row is the bursts that lie one stride apart from the current one on, that one included.
typedef struct {
    int64_t count, stride_bytes, bytes;
} BurstRow;

static inline BurstRow walk_row(const BurstWalk *walk)
{
    const Box *box = &walk->boxes[walk->box];
    if (box->dims == 0)
        return (BurstRow){1, 0, box->run_bytes};
    int32_t inner = box->dims - 1;
    return (BurstRow){box->count[inner] - walk->index[inner], box->stride_bytes[inner],
                      box->run_bytes};
}

// Moves past `count` bursts of the row, at least one.
static inline void walk_skip(BurstWalk *walk, int64_t count)
{
    const Box *box = &walk->boxes[walk->box];
    for (int32_t dim = box->dims - 1; dim >= 0; dim--, count = 1) {
        walk->index[dim] += count;
        walk->start += count * box->stride_bytes[dim];
        if (walk->index[dim] < box->count[dim]) {
            walk->address = walk->start;
            return;
        }
        walk->start -= box->count[dim] * box->stride_bytes[dim];
        walk->index[dim] = 0;
    }
    walk_enter_box(walk, walk->box + 1);
}
