#include "sim/timing/path.h"

// These say how many stamps and live children lead back to a node.
enum { USED_BY_NONE, USED_BY_ONE_CHILD, USED_WIDELY };

// No stamp merges with such a node.
static const PathNode blameless = {.reason = PATH_CAUSE_COUNT, .owner = NO_INDEX};

enum {
    FIRST_NODES_BYTES = 96 * KIB,
    MIN_GARBAGE = 16 * 1024,  // So many nodes may pile up between two collections.
    MAX_UNSETTLED = 4 * 1024, // If more outlive a collection, most are there to stay.
};

typedef struct Collector {
    const Paths *paths;
    VEC(uint8_t) use;  // Each old node has an entry. A settled one is used widely.
    IndexVec renamed;  // Each has one here too. A settled one keeps its name.
    PathNodes kept;    // They will follow the settled nodes.
    IndexVec chain;    // These old nodes are being summed, newest first.
    Map newest;        // It leads from a blame to the last kept node that bears it.
    size_t live_count; // So many nodes were left when all were last collected.
} Collector;

// Later collections leave the nodes before `count` alone.
static void settle(Paths *paths, size_t count)
{
    uint8_t *use = VEC_RESERVE(&paths->collector->use, count);
    uint32_t *renamed = VEC_RESERVE(&paths->collector->renamed, count);
    for (size_t node = paths->settled_count; node < count; node++) {
        use[node] = USED_WIDELY;
        renamed[node] = (uint32_t)node;
    }
    paths->settled_count = count;
}

void paths_init(Paths *paths)
{
    paths->collector = MEM_NEW(Collector, 1);
    paths->collector->paths = paths;
    paths->due_count = MIN_GARBAGE;
    paths_grow(paths);
    paths->nodes.items[paths->nodes.count++] = blameless;
    settle(paths, 1);
}

// A long run goes straight to the host's huge pages, which are far quicker to touch first.
void paths_grow(Paths *paths)
{
    PathNodes *nodes = &paths->nodes;
    const int64_t bytes =
        nodes->count == 0
            ? FIRST_NODES_BYTES
            : round_up((int64_t)(2 * nodes->count * sizeof(PathNode)), HUGE_PAGE_BYTES);
    nodes->capacity = (size_t)bytes / sizeof(PathNode);
    PathNode *items = host_alloc_uncleared((size_t)bytes);
    if (nodes->count > 0)
        memcpy(items, nodes->items, nodes->count * sizeof *items);
    free(nodes->items);
    nodes->items = items;
}

void paths_free(Paths *paths)
{
    Collector *collector = paths->collector;
    VEC_FREE(&collector->use);
    VEC_FREE(&collector->renamed);
    VEC_FREE(&collector->kept);
    VEC_FREE(&collector->chain);
    free(collector);
    VEC_FREE(&paths->nodes);
    VEC_FREE(&paths->held);
}

// Follows each stamp's chain back until it joins another.
static void count_uses(const Paths *paths, uint8_t *use)
{
    const PathNode *nodes = paths->nodes.items;
    // Each step back waits for the one before, so the host had better fetch all the nodes first.
    for (size_t node = paths->settled_count; node < paths->nodes.count;
         node += CACHE_LINE_BYTES / sizeof *nodes)
        __builtin_prefetch(&nodes[node]);
    VEC_EACH (stamp, &paths->held) {
        uint32_t node = (*stamp)->node;
        for (bool is_shared = true; use[node] == USED_BY_NONE; node = nodes[node].parent) {
            use[node] = is_shared ? USED_WIDELY : USED_BY_ONE_CHILD;
            is_shared = paths->by_task && nodes[nodes[node].parent].owner != nodes[node].owner;
        }
        use[node] = USED_WIDELY;

        // The stamp may yet be moved back to any of these.
        const int64_t earliest_cycle = (*stamp)->cycle - paths->reach_cycles;
        for (node = (*stamp)->node; node > 0 && nodes[node].start_cycle > earliest_cycle;)
            use[node = nodes[node].parent] = USED_WIDELY;
    }
}

// Keeps one node for each distinct blame of the chain, with its total length in `start_cycle`.
static void sum_chain(Collector *collector)
{
    const PathNode *nodes = collector->paths->nodes.items;
    const size_t first = collector->kept.count;
    for (size_t i = collector->chain.count - 1; i > 0; i--) {
        const PathNode *node = &nodes[collector->chain.items[i]];
        // A task is the same throughout a chain, so leaving it out keeps the map small.
        const uint64_t key[] = {node->reason, collector->paths->by_task ? 0 : node->owner};
        uint32_t *sum = map_entry(&collector->newest, key, sizeof key);
        if (*sum == NO_INDEX || *sum < first) {
            *sum = (uint32_t)collector->kept.count;
            VEC_PUSH(&collector->kept, (PathNode){.reason = node->reason, .owner = node->owner});
        }
        const int64_t end_cycle = nodes[collector->chain.items[i - 1]].start_cycle;
        collector->kept.items[*sum].start_cycle += end_cycle - node->start_cycle;
    }
}

// Keeps a widely used node, preceded by the sums of the ancestors that only it uses.
static void keep_node(Collector *collector, uint32_t node)
{
    const PathNode *nodes = collector->paths->nodes.items;
    collector->chain.count = 0;
    uint32_t ancestor = node;
    do {
        VEC_PUSH(&collector->chain, ancestor);
        ancestor = nodes[ancestor].parent;
    } while (collector->use.items[ancestor] == USED_BY_ONE_CHILD);

    const size_t first = collector->kept.count;
    sum_chain(collector);
    VEC_PUSH(&collector->kept,
             (PathNode){.reason = nodes[node].reason, .owner = nodes[node].owner});

    uint32_t parent = collector->renamed.items[ancestor];
    int64_t cycle = nodes[VEC_LAST(&collector->chain)].start_cycle;
    for (size_t i = first; i < collector->kept.count; i++) {
        PathNode *kept = &collector->kept.items[i];
        const int64_t cycles = kept->start_cycle;
        kept->start_cycle = cycle;
        kept->parent = parent;
        cycle += cycles;
        parent = (uint32_t)(collector->paths->settled_count + i);
    }
    collector->renamed.items[node] = parent;
}

static void collect_unsettled(Paths *paths)
{
    const size_t settled = paths->settled_count, count = paths->nodes.count;
    Collector *collector = paths->collector;
    uint8_t *const uses = VEC_RESERVE(&collector->use, count);
    memset(uses + settled, USED_BY_NONE, count - settled);
    count_uses(paths, uses);

    const uint32_t *const renamed = VEC_RESERVE(&collector->renamed, count);
    VEC_RESERVE(&collector->kept, 1);
    collector->kept.count = 0;
    for (const uint8_t *use = uses + settled;
         (use = memchr(use, USED_WIDELY, (size_t)(uses + count - use))); use++)
        keep_node(collector, (uint32_t)(use - uses));
    map_free(&collector->newest);

    VEC_EACH (stamp, &paths->held)
        (*stamp)->node = renamed[(*stamp)->node];
    paths->held.count = 0;
    paths->nodes.count = settled + collector->kept.count;
    memcpy(paths->nodes.items + settled, collector->kept.items,
           collector->kept.count * sizeof(PathNode));
}

// What has settled is collected again only each time that it has grown fourfold.
void paths_collect(Paths *paths, size_t holder_count)
{
    Collector *collector = paths->collector;
    collect_unsettled(paths);
    const size_t count = paths->nodes.count, unsettled = collector->kept.count;
    if (paths->settled_count == 1)
        collector->live_count = count;
    if (unsettled > MAX_UNSETTLED)
        settle(paths, count > 4 * collector->live_count ? 1 : count);
    paths->due_count = count + MIN_GARBAGE + holder_count + 2 * (count - paths->settled_count);
}

void paths_keep_only(Paths *paths, Stamp end)
{
    Stamp last = {end.cycle, (uint32_t)paths->nodes.count};
    paths->nodes.items[paths->nodes.count++] =
        (PathNode){end.cycle, blameless.reason, blameless.owner, end.node};
    paths->reach_cycles = 0;
    settle(paths, 1);
    paths_hold(paths, &last);
    collect_unsettled(paths);
}

PathSegment paths_segment(const Paths *paths, size_t node)
{
    const PathNode *from = &paths->nodes.items[node];
    return (PathSegment){.task = NO_INDEX,
                         .label = from->owner,
                         .site = (uint32_t)(from->reason >> REASON_SITE_SHIFT),
                         .cause = reason_cause(from->reason),
                         .pipe = (uint8_t)(from->reason >> REASON_PIPE_SHIFT),
                         .start_cycle = from->start_cycle,
                         .cycles = from[1].start_cycle - from->start_cycle};
}
