// A cube task: tiles of like products, each of which runs the whole length of K.
#pragma once

#include "frontend/lower/draft.h"

typedef enum { SIDE_A = MATMUL_A, SIDE_B = MATMUL_B, SIDE_COUNT } Side;

static inline Side other_side(Side side)
{
    return side == SIDE_A ? SIDE_B : SIDE_A;
}

// What the tiles of one group have in common. Its tile is cut to the product's extents.
typedef struct {
    MatmulProblem problem;
    CubeTile tile;
    int64_t k_blocks;
    int64_t block_bytes[SIDE_COUNT]; // in L1
    int64_t epilogue_bytes;          // in L1
    int64_t accumulators;            // of one block
    int64_t accumulator_bytes;
} CubeShape;

// One block of the result.
typedef struct {
    NodeId product;
    int64_t batch, row, col, rows, cols;
    bool shares_with_previous; // L1 reuse has merged it into the subgraph of the tile before
} ResultTile;

typedef struct {
    const CubeShape *shape;
    Side shared_side; // the operand that the tiles of a subgraph have in common
    const ResultTile *tiles;
    size_t tile_count;
} CubeTask;

// The part of input `index` (MATMUL_A, ...) that a tile uses, for K from `k_first` on.
Region input_region(const Lowering *lw, const ResultTile *tile, uint32_t index, int64_t k_first,
                    int64_t k_count);
Region result_region(const Lowering *lw, const ResultTile *tile);

// Whether the input is there, and in GM.
bool loads_input(const Lowering *lw, const Node *product, uint32_t index);

// The places to which a product is stored: start from NO_INDEX, and stop at it.
NodeId next_sink(const Lowering *lw, NodeId product, NodeId sink);

// Writes the task's instructions, with addresses. `args` already holds every argument, under the
// input's index as its role, and MATMUL_INPUTS for results.
RoutineFacts write_cube_routine(const Lowering *lw, const CubeTask *task, Arguments *args,
                                InstrVec *out);
