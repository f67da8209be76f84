// Prices the instructions of which a product's tasks are made.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "frontend/plan/cube_job.h"

// This describes the load of one block of an operand into L1.
typedef struct {
    double bytes;
    double hit_cycles;      // A stream of such loads from L2 has this pace.
    double windows;         // Its requests fill the port's window so many times,
    double latency_cycles;  // and each keeps its place for this long if it hits.
    double conflict_cycles; // Its bursts lose this much more to each other.
    double miss_share;      // If L2 lacks the panel, this share of them miss.
    double l2_cycles;       // It takes up L2 for this long,
    double hbm_cycles;      // and HBM for this long if it is fetched.
    double line_sharers; // So many panels that lie side by side have a part in each of its lines.
} BlockLoad;

// `dim` is DIM_M for A and DIM_N for B, and the block has `side` elements along it.
BlockLoad block_load_of(const CubeJob *job, int32_t dim, int64_t side, int64_t block_k,
                        int64_t part_k);

// One step takes a fragment of each operand to L0, and multiplies them.
typedef struct {
    double move_cycles, mmad_cycles;
    double latency_cycles; // This passes between the two, and again before the buffer is free.
} CubeStep;

CubeStep cube_step_of(const CubeJob *job, int64_t m, int64_t k, int64_t n);

typedef struct {
    double cycles, latency_cycles, l2_cycles;
} TileStore;

TileStore tile_store_of(const CubeJob *job, int64_t m, int64_t n, DType dtype);

// These are the answers so far to the three questions above, for one product on one chip.
// Zero-initialise it.
typedef struct KnownPrices {
    VEC(BlockLoad) loads;
    VEC(CubeStep) steps;
    VEC(TileStore) stores;
    Map index;
} KnownPrices;

void known_prices_free(KnownPrices *known);
