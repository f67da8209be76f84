// Tasks run in rounds, one to a core. Within a tile, blocks pass through loads, moves to L0 and the
// cube, at the pace of the slowest. A round lasts as long as that or as what all cores share: L2,
// its lines and HBM. Which it is depends on whether the round's panels of A and B are new to L2.
#pragma once

#include "frontend/plan/cube_moves.h"

enum { A, B, OPERANDS };

// A panel is what one task loads of one operand, all along a part of K.
typedef struct {
    BlockLoad block;
    double count;      // A matrix has this many.
    double blocks;     // The task loads this many.
    double cold_share; // L2 lacks this share of the operand at the start.
} Panel;

typedef struct {
    const CubeJob *job;
    Panel panel[OPERANDS];
    double count;     // The busiest core has so many tasks, if a short one counts for less.
    double cores;     // On average, so many are at work.
    double chain;     // `cube_nbuffer` makes one of so many tasks, which are priced apart here.
    double tiles;     // A task has this many,
    double blocks;    // and each has this many steps in L1.
    int32_t resident; // The task's first tile loads this operand for all, unless it is OPERANDS.
    double l1_copies; // So many blocks of an operand can be on their way at once.
    double multiply_cycles; // One block takes this long from L1 into the accumulator.
    double pause_cycles;    // The cube waits this long after each tile.
    bool stumbles; // A task's first block must wait for the buffer of the last task's last.
    TileStore store;
    double write_back_cycles; // HBM takes this long over one tile's result.
} Rounds;

// These two return the time of all the rounds, if the pipes were full from start to end.
double rounds_in_usual_order(const Rounds *rounds);

// The plan has so many rows of tiles. If it leaves its swizzle at 0, that becomes the best.
double rounds_in_best_order(const Rounds *rounds, int64_t rows, MatmulPlan *plan);

// Returns the time that it takes to fill the pipes, and to drain them.
double rounds_filling_cycles(const Rounds *rounds);
