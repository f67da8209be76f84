// A cube task: tiles of like products, each of which runs the whole length of K.
#pragma once

#include "frontend/graph/graph.h"
#include "frontend/plan/cube_tile.h"

typedef enum { SIDE_A = MATMUL_A, SIDE_B = MATMUL_B, SIDE_COUNT } Side;

static inline Side other_side(Side side)
{
    return side == SIDE_A ? SIDE_B : SIDE_A;
}

// The tiles of one cluster have this in common. Its tile is cut to the product's extents.
typedef struct {
    MatmulProblem problem;
    CubeTile tile;
    int64_t block_k[SIDE_COUNT], k_blocks[SIDE_COUNT]; // K is so many blocks of this depth.
    int64_t stretch_k, stretches;    // A stretch of K lies within one block of each side.
    int64_t block_bytes[SIDE_COUNT]; // A block of each side takes this much of L1.
    int64_t epilogue_bytes;          // A tile's bias and scales take this much of L1.
    int64_t accumulators;            // One tile needs this many in L0C.
    int64_t accumulator_bytes;
} CubeShape;

// A tile of the result is as large as the blocks in L1 make it.
typedef struct {
    NodeId product;
    uint32_t core; // A stated order gives it to this core; else it is NO_INDEX.
    int64_t batch, row, col, rows, cols;
    bool shares_with_previous; // L1 reuse has merged it into the subgraph of the tile before.
    bool starts_task;
} ResultTile;

typedef VEC(ResultTile) ResultTiles;

typedef struct {
    const CubeShape *shape;
    Side shared_side; // The tiles of a subgraph have this operand in common.
    const ResultTile *tiles;
    size_t tile_count;
} CubeTask;
