// What the compiler aims at: a chip, and the habits that go with a scheduler. Passes read a trait,
// and never ask which scheduler it is.
#pragma once

#include "frontend/graph/graph.h"
#include "frontend/plan/choices.h"

typedef struct {
    bool assigns_cores;    // The program fixes each task's core, and the order on that core.
    bool pins_group_loops; // An iteration of a `group` loop stays on one core set.
    bool limits_windows;   // A stitch window ends after `stitch_function_max_num` instances.
    bool overlaps_tasks;   // A core starts its next task while the last is still in its pipes.
    bool uses_unit_flag;   // The cube and FixPipe hand an accumulator over block by block.
    // A kernel that states its cube tile, and says nothing of L1 reuse, gets no reuse.
    bool takes_tiles_literally;

    // The rest are the habits of PyPTO's compiler.
    bool forwards_assembles; // A temporary that one instance assembles and reads is never stored.
    bool cuts_by_l0_tile;    // The L1 extents of a stated tile's m and n play no part.
    bool orders_by_column;   // Without a stated swizzle, a product's tiles come a column at a time.
    bool bursts_by_row;      // A move between GM and UB has a burst for each row of its tile.
    bool computes_by_row;    // Vector ops run as the loops of its tile library do.
    // Like subgraphs of an instance merge by its rules, across unrolled iterations too. Otherwise
    // those of one cluster merge, as far as that keeps the cores in balance.
    bool merges_by_likeness;
    bool joins_tasks; // Tasks that depend on each other become one where its subgraphs would.
    int64_t min_vector_tasks;   // Unless a count is stated, merging leaves this many of a kind...
    int64_t min_tasks_per_cube; // ...and this many for each cube core.
    int64_t max_window_tasks;   // A stitch window ends before the instance that would pass this.
} CompileTraits;

typedef struct {
    const Chip *chip;
    const CompileTraits *traits;
    Choices *choices; // They answer for whatever the kernel leaves at `auto`.
    bool is_warm;     // The program will find its tensors in L2.
    // The graph reads back a value, or is the part of one that leads up to that. The value must be
    // summed in one order in both, so no plan may depend on what else the launch holds.
    bool is_open_ended;
    bool is_prefix; // It is such a part, so any of its tensors may be read afterwards.
} Target;

// The result borrows the chip.
Target target_for(const Chip *chip, Scheduler scheduler);

// Tells whether the instance stays on one core set, which is a cube core and its vector cores.
static inline bool instance_is_pinned(const Target *target, const Instance *instance)
{
    return target->traits->pins_group_loops && instance->group != NO_INDEX;
}

// An op of this instance can spread over this many cores.
int64_t cores_within_reach(const Target *target, const Instance *instance, CoreKind kind);
