// How a move becomes bursts of contiguous GM bytes, and a burst becomes requests to L2.
#pragma once

#include "isa/box.h"
#include "isa/chip.h"

// The move must be along a legal path.
Route move_route(const Instr *move);

static inline bool route_touches_gm(Route route)
{
    return route <= ROUTE_L0C_TO_GM;
}

static inline const Operand *move_gm_operand(const Instr *move)
{
    return move->dst.space == SPACE_GM ? &move->dst : &move->src[0];
}

// Each run of these boxes is one burst. Rows that touch in GM join, unless they are being turned
// from ND into NZ, which goes row by row.
size_t move_bursts(const Instr *move, Box boxes[2]);

// A burst that starts on a multiple of the smallest request makes one request for each line that it
// touches. Any other falls apart into requests of the smallest size.
static inline bool burst_is_aligned(const Chip *chip, int64_t address)
{
    return (address & (chip->dma.min_request_bytes - 1)) == 0;
}

// The least time for which the move holds its pipe, whatever its requests.
int64_t move_min_cycles(const Chip *chip, const Instr *move);
