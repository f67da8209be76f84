// The critical path is found while simulating. Every point in time that the engine works out is a
// Stamp, which remembers the chain of causes that led to it. The last stamp's chain is the path.
#pragma once

#include "base/host.h"
#include "sim/result.h"

// A zeroed stamp is the launch.
typedef struct {
    int64_t cycle;
    uint32_t node; // This is the last cause.
} Stamp;

typedef struct {
    uint64_t reason; // It packs a site, a pipe and a cause, so that they compare in one step.
    // It is a task if the path is kept by task, else a label, or NO_INDEX for neither.
    uint32_t owner;
} Blame;

enum { REASON_PIPE_SHIFT = 8, REASON_SITE_SHIFT = 32 };

static inline Blame blame_of(uint32_t owner, uint32_t site, PathCause cause, Pipe pipe)
{
    return (Blame){(uint64_t)site << REASON_SITE_SHIFT | pipe << REASON_PIPE_SHIFT | cause, owner};
}

static inline PathCause reason_cause(uint64_t reason)
{
    return (uint8_t)reason;
}

// It lasts from `start_cycle` until its child starts, or until the cycle of a stamp that names it.
// So a stamp that moves on for the same cause needs no new node.
typedef struct {
    int64_t start_cycle;
    uint64_t reason;
    uint32_t owner, parent;
} PathNode;

typedef VEC(PathNode) PathNodes;

typedef struct {
    bool by_task;
    bool is_skipped;      // Every stamp then stays at node 0.
    int64_t reach_cycles; // No stamp is moved back by more.

    // A parent comes before its children, and node 0 is the launch. There is room for one more.
    PathNodes nodes;
    size_t settled_count; // The next collection leaves so many nodes as they are.
    size_t due_count;     // It is due once there are so many.
    VEC(Stamp *) held;
    struct Collector *collector; // Its space serves every collection.
} Paths;

// Set the first three fields, and zero the rest.
void paths_init(Paths *paths);
void paths_free(Paths *paths);

// Copies a stamp field by field. A processor that has just written the fields stalls on reading
// them as one.
ALWAYS_INLINE Stamp stamp_at(const Stamp *stamp)
{
    return (Stamp){stamp->cycle, stamp->node};
}

// Moves a stamp on to another, if that is later.
ALWAYS_INLINE void stamp_raise(Stamp *stamp, Stamp other)
{
    if (other.cycle > stamp->cycle) {
        stamp->cycle = other.cycle;
        stamp->node = other.node;
    }
}

// Only stamp_until calls this.
__attribute__((cold)) void paths_grow(Paths *paths);

// Moves a stamp on to `cycle`, unless it is there already.
ALWAYS_INLINE Stamp stamp_until(Paths *paths, Stamp stamp, int64_t cycle, Blame blame)
{
    if (cycle <= stamp.cycle)
        return stamp;
    const PathNode *last = &paths->nodes.items[stamp.node];
    if ((last->reason == blame.reason && last->owner == blame.owner) || paths->is_skipped)
        return (Stamp){cycle, stamp.node};
    const size_t node = paths->nodes.count++;
    paths->nodes.items[node] = (PathNode){stamp.cycle, blame.reason, blame.owner, stamp.node};
    if (__builtin_expect(node + 1 == paths->nodes.capacity, false))
        paths_grow(paths);
    return (Stamp){cycle, (uint32_t)node};
}

// Does the same, but if the stamp's last cause is of this kind already, that one takes the blame.
ALWAYS_INLINE Stamp stamp_linger(Paths *paths, Stamp stamp, int64_t cycle, Blame blame)
{
    if (reason_cause(paths->nodes.items[stamp.node].reason) == reason_cause(blame.reason))
        return (Stamp){cycle, stamp.node};
    return stamp_until(paths, stamp, cycle, blame);
}

ALWAYS_INLINE Stamp stamp_after(Paths *paths, Stamp stamp, int64_t cycles, Blame blame)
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
// drops the chains that lead to none of them, and sums like causes within the others. When it is
// done makes no difference to the path.
static inline void paths_hold(Paths *paths, Stamp *stamp)
{
    if (stamp->node >= paths->settled_count)
        VEC_PUSH(&paths->held, stamp);
}

// The next will be due late enough to pay for looking at `holder_count` stamps again.
void paths_collect(Paths *paths, size_t holder_count);

// Collects all but the chain of `end`, which is left as nodes 1, 2, ... The last node has no
// length: it marks the end.
void paths_keep_only(Paths *paths, Stamp end);

// Returns one of the nodes that are then left, but for the last. Its owner is in `label`.
PathSegment paths_segment(const Paths *paths, size_t node);
