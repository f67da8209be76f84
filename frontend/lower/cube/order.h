// The order in which a product's tiles become tasks and, where the kernel states an order, the core
// that takes each. For 3 x 4 tiles, the numbers are places in the order:
//
//     swizzle 2        diagonal         rows             columns
//     0  2  4  6       0  9  6  3       0  1  2  3       0  3  6  9
//     1  3  5  7       4  1 10  7       4  5  6  7       1  4  7 10
//     8  9 10 11       8  5  2 11       8  9 10 11       2  5  8 11
#pragma once

#include "frontend/lower/cube/task.h"

typedef struct {
    int64_t swizzle; // It applies if the product states no order.
    int64_t cores;
} OrderRequest;

// Appends a product's tiles. The cores' turns go on from the tiles that are listed already.
void list_tiles(const CubeShape *shape, NodeId product, const MatmulOptions *options,
                OrderRequest request, ResultTiles *tiles);

// Where the cores take turns, brings `turns` successive tiles of each core together, to be merged.
void gather_turns(ResultTiles *tiles, int64_t cores, int64_t turns);
