// How a cube task divides its buffers: each is a ring of equal slots, two where they fit.
#pragma once

#include "frontend/lower/cube/task.h"

typedef struct {
    int64_t start, slot_bytes, slots;
    int64_t taken; // A slot has been handed out this many times.
} Ring;

typedef struct {
    Ring l1[SIDE_COUNT], l0[SIDE_COUNT], accumulators;
    Ring epilogues; // It holds rows of bias and of scales, in L1.
    bool doubled;   // The operands are double-buffered all the way.
} CubeBuffers;

CubeBuffers lay_out_cube_buffers(const Chip *chip, const CubeTask *task);

// Tells whether L1 can keep all of one side's blocks while the other side's stream through. If not,
// the tiles of a subgraph go through K together, and all their accumulators must fit L0C.
bool side_stays_in_l1(const Chip *chip, const CubeShape *shape, Side side);

static inline int64_t tiles_in_l0c(const Chip *chip, const CubeShape *shape)
{
    return chip->buffer_bytes[SPACE_L0C] / (shape->accumulators * shape->accumulator_bytes);
}

static inline int64_t slot_address(const Ring *ring, int64_t number)
{
    return ring->start + number % ring->slots * ring->slot_bytes;
}

static inline int64_t take_slot(Ring *ring)
{
    return slot_address(ring, ring->taken++);
}
