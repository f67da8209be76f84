// The critical path is found while simulating. Every point in time that the engine works out is a
// Stamp, which remembers the chain of causes that led to it. The last stamp's chain is the path.
#pragma once

#include "sim/result.h"

// A zeroed stamp is the launch.
typedef struct {
    int64_t cycle;
    uint32_t node; // This is the last cause.
} Stamp;

typedef struct {
    // It is a task if the path is kept by task, else a label, or NO_INDEX for neither.
    uint32_t owner;
    uint32_t site;
    uint16_t cause, pipe;
} Blame;

// It lasts from `start_cycle` until its child starts, or until the cycle of a stamp that names it.
// So a stamp that moves on for the same cause needs no new node.
typedef struct {
    int64_t start_cycle;
    uint32_t parent;
    Blame blame;
} PathNode;

typedef VEC(PathNode) PathNodes;

typedef struct {
    bool by_task;
    bool is_skipped; // Every stamp then stays at node 0.
    PathNodes nodes; // A parent comes before its children; node 0 is the launch.
    VEC(Stamp *) held;
} Paths;

void paths_init(Paths *paths, bool by_task, bool is_skipped);
void paths_free(Paths *paths);

// The first wins a tie.
static inline Stamp stamp_later(Stamp a, Stamp b)
{
    return b.cycle > a.cycle ? b : a;
}

// Moves a stamp on to `cycle`, unless it is there already.
static inline Stamp stamp_until(Paths *paths, Stamp stamp, int64_t cycle, Blame blame)
{
    if (cycle <= stamp.cycle)
        return stamp;
    if (paths->is_skipped)
        return (Stamp){cycle, 0};
    const Blame *last = &paths->nodes.items[stamp.node].blame;
    if (last->cause == blame.cause && last->site == blame.site && last->pipe == blame.pipe &&
        last->owner == blame.owner)
        return (Stamp){cycle, stamp.node};
    VEC_PUSH(&paths->nodes, (PathNode){stamp.cycle, stamp.node, blame});
    return (Stamp){cycle, (uint32_t)paths->nodes.count - 1};
}

// Does the same, but if the stamp's last cause is of this kind already, that one takes the blame.
static inline Stamp stamp_linger(Paths *paths, Stamp stamp, int64_t cycle, Blame blame)
{
    if (paths->nodes.items[stamp.node].blame.cause == blame.cause)
        return (Stamp){cycle, stamp.node};
    return stamp_until(paths, stamp, cycle, blame);
}

static inline Stamp stamp_after(Paths *paths, Stamp stamp, int64_t cycles, Blame blame)
{
    return stamp_until(paths, stamp, stamp.cycle + cycles, blame);
}

// Moves a stamp back along its chain.
static inline Stamp stamp_before(const Paths *paths, Stamp stamp, int64_t cycles)
{
    stamp.cycle = max_i64(stamp.cycle - cycles, 0);
    while (paths->nodes.items[stamp.node].start_cycle > stamp.cycle)
        stamp.node = paths->nodes.items[stamp.node].parent;
    return stamp;
}

// To keep memory flat, hold every stamp that is still needed, once each, and then collect. That
// drops the chains that lead to none of them, and sums like causes within the others.
void paths_hold(Paths *paths, Stamp *stamp);
void paths_collect(Paths *paths);

// Collects all but the chain of `end`, which is left as nodes 1, 2, ... The last node has no
// length: it marks the end.
void paths_keep_only(Paths *paths, Stamp end);
