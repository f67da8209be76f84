// Which parts of a product's inputs and result one tile touches.
#pragma once

#include "frontend/lower/cube/task.h"
#include "frontend/lower/fuse/fusion.h"
#include "frontend/lower/layout/region.h"

// Returns the part of input `index` (MATMUL_A, ...) that a tile uses, for K from `k_first` on.
Region input_region(const Dataflow *flow, const ResultTile *tile, uint32_t index, int64_t k_first,
                    int64_t k_count);
Region result_region(const Dataflow *flow, const ResultTile *tile);
