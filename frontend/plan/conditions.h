// What a price depends on beyond the op itself: the launch that it is part of.
#pragma once

#include "isa/chip/chip.h"

// Zeros describe an op that has a launch to itself, under `static`, with nothing in L2.
typedef struct {
    bool is_warm;       // The same program has just run, and left its tensors in L2.
    bool is_dispatched; // An AICPU hands out the tasks, and a core runs one at a time.
    bool has_company;   // Other ops share the launch, so its cores are started anyway.
    bool is_mixed;      // It uses both kinds of core, whatever the plan.
} Conditions;

// Returns what an op adds to the launch by using so many cores of each kind.
double start_price(const Chip *chip, Conditions conditions, int64_t cubes, int64_t vectors);

// Returns the least time in which the AICPU's threads can hand out so many tasks, or 0.
double dispatch_price(const Chip *chip, Conditions conditions, double tasks);

// Under an AICPU, the scalar unit has work of its own. Each of these is 0 under `static`.
typedef struct {
    double op_cycles;    // It runs the code of an op in this time,
    double fetch_cycles; // and takes this much longer if the instruction cache lacks that.
    double cached_ops;   // The cache holds so many.
    double task_cycles;  // A task takes this long to begin.
} CodePrice;

CodePrice code_price(const Chip *chip, Conditions conditions, CoreKind kind);

// Returns the time that a core spends fetching code, over so many tasks of so many ops each.
double fetch_price(const CodePrice *code, double tasks, double ops);

// Returns the share of an op's tensors, which have so many bytes together, that L2 holds already.
double warm_share(const Chip *chip, Conditions conditions, double bytes);

// HBM takes this long for each byte that such an op stores. Results stay in L2 while it has room.
double write_back_price(const Chip *chip, Conditions conditions, double bytes);

// Returns the latency that a miss adds while HBM works for this share of the time.
double miss_price(const Chip *chip, double hbm_load);

// Returns the latency that every request gains while L2 works for this share of the time.
double crowding_price(const Chip *chip, double l2_load);

// Two limits that bind together cost more than either, since cores do not ask at an even pace.
double soft_max(double a, double b);
