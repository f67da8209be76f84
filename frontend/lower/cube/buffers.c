#include "frontend/lower/cube/buffers.h"

bool side_stays_in_l1(const Chip *chip, const CubeShape *shape, Side side)
{
    const int64_t streamed_bytes = shape->block_bytes[other_side(side)];
    return shape->k_blocks[side] == 1 || shape->k_blocks[side] * shape->block_bytes[side] +
                                                 2 * (streamed_bytes + shape->epilogue_bytes) <=
                                             chip->buffer_bytes[SPACE_L1];
}

// Doubles the ring if it would be used and there is room. It returns false if only room is lacking.
static bool add_second_copy(Ring *ring, int64_t uses, int64_t *room_bytes)
{
    const int64_t extra_bytes = ring->slots * ring->slot_bytes;
    if (uses <= ring->slots)
        return true;
    if (extra_bytes > *room_bytes)
        return false;
    *room_bytes -= extra_bytes;
    ring->slots *= 2;
    return true;
}

CubeBuffers lay_out_cube_buffers(const Chip *chip, const CubeTask *task)
{
    CubeBuffers buffers = {0};
    const CubeShape *shape = task->shape;
    const int64_t *capacity = chip->buffer_bytes, *l0 = shape->tile.l0;
    const int64_t tiles = (int64_t)task->tile_count;
    const Side shared = task->shared_side, streamed = other_side(shared);
    int64_t subgraphs = 0;
    for (size_t i = 0; i < task->tile_count; i++)
        subgraphs += !task->tiles[i].shares_with_previous;
    const bool stays = subgraphs < tiles && side_stays_in_l1(chip, shape, shared);

    const int64_t rows = shape->problem.has_bias + shape->problem.has_scale;
    buffers.l1[shared] = (Ring){.slot_bytes = shape->block_bytes[shared],
                                .slots = stays ? shape->k_blocks[shared] : 1};
    buffers.l1[streamed] = (Ring){.slot_bytes = shape->block_bytes[streamed], .slots = 1};
    buffers.epilogues =
        (Ring){.slot_bytes = shape->epilogue_bytes / max_i64(rows, 1), .slots = rows};
    int64_t room_bytes = capacity[SPACE_L1] -
                         buffers.l1[shared].slots * shape->block_bytes[shared] -
                         shape->block_bytes[streamed] - shape->epilogue_bytes;
    bool doubled =
        add_second_copy(&buffers.l1[streamed], tiles * shape->k_blocks[streamed], &room_bytes);
    doubled &=
        add_second_copy(&buffers.l1[shared], subgraphs * shape->k_blocks[shared], &room_bytes) ||
        buffers.l1[shared].slots > 1;
    add_second_copy(&buffers.epilogues, tiles * rows, &room_bytes);
    buffers.l1[SIDE_B].start = buffers.l1[SIDE_A].slots * shape->block_bytes[SIDE_A];
    buffers.epilogues.start =
        buffers.l1[SIDE_B].start + buffers.l1[SIDE_B].slots * shape->block_bytes[SIDE_B];

    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        const int32_t row_dim = side == SIDE_A ? DIM_M : DIM_K;
        Ring *ring = &buffers.l0[side];
        *ring = (Ring){.slot_bytes =
                           nz_matrix_bytes(l0[row_dim], l0[row_dim + 1], shape->problem.dtype),
                       .slots = 1};
        room_bytes = capacity[side == SIDE_A ? SPACE_L0A : SPACE_L0B] - ring->slot_bytes;
        const int64_t steps =
            tiles * shape->accumulators * ceil_div(shape->problem.extent[DIM_K], l0[DIM_K]);
        doubled &= add_second_copy(ring, steps, &room_bytes);
    }
    buffers.accumulators = (Ring){.slot_bytes = shape->accumulator_bytes,
                                  .slots = capacity[SPACE_L0C] / shape->accumulator_bytes};
    buffers.doubled = doubled;
    return buffers;
}
