#include "sim/timing/path.h"

// These say how many stamps and live children lead back to a node.
enum { USED_BY_NONE, USED_BY_ONE_CHILD, USED_WIDELY };

// No stamp merges with such a node.
static const PathNode blameless = {.reason = PATH_CAUSE_COUNT, .owner = NO_INDEX};

enum { FIRST_NODES = 4096, BULK_NODES = 2 * HUGE_PAGE_BYTES / sizeof(PathNode) + 1 };

typedef struct Collector {
    const Paths *paths;
    VEC(uint8_t) use; // Each old node has an entry.
    IndexVec renamed; // So it has here.
    PathNodes kept;
    IndexVec chain; // These old nodes are being summed, newest first.
    Map newest;     // It leads from a blame to the last kept node that bears it.
} Collector;

void paths_init(Paths *paths, bool by_task, bool is_skipped)
{
    *paths =
        (Paths){.by_task = by_task, .is_skipped = is_skipped, .collector = MEM_NEW(Collector, 1)};
    paths->collector->paths = paths;
    paths_grow(paths);
    paths->nodes.items[paths->nodes.count++] = blameless;
}

// A long run goes straight to the host's huge pages, which are far quicker to touch first.
void paths_grow(Paths *paths)
{
    PathNodes *nodes = &paths->nodes;
    nodes->capacity =
        nodes->count == 0 ? FIRST_NODES : (size_t)max_i64(2 * (int64_t)nodes->count, BULK_NODES);
    PathNode *items = host_need_bulk((int64_t)(nodes->capacity * sizeof *items));
    if (nodes->count > 0)
        memcpy(items, nodes->items, nodes->count * sizeof *items);
    host_free_bulk(nodes->items);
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
    host_free_bulk(paths->nodes.items);
    VEC_FREE(&paths->held);
}

void paths_hold(Paths *paths, Stamp *stamp)
{
    if (stamp->node != 0)
        VEC_PUSH(&paths->held, stamp);
}

// Follows each stamp's chain back until it joins another.
static void count_uses(const Paths *paths, uint8_t *use)
{
    const PathNode *nodes = paths->nodes.items;
    // Each step back waits for the one before, so the host had better fetch all the nodes first.
    for (size_t node = 0; node < paths->nodes.count; node += CACHE_LINE_BYTES / sizeof *nodes)
        __builtin_prefetch(&nodes[node]);
    use[0] = USED_WIDELY;
    VEC_EACH (stamp, &paths->held) {
        uint32_t node = (*stamp)->node;
        for (bool is_shared = true; use[node] == USED_BY_NONE; node = nodes[node].parent) {
            use[node] = is_shared ? USED_WIDELY : USED_BY_ONE_CHILD;
            is_shared = paths->by_task && nodes[nodes[node].parent].owner != nodes[node].owner;
        }
        use[node] = USED_WIDELY;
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
        parent = (uint32_t)i;
    }
    collector->renamed.items[node] = parent;
}

void paths_collect(Paths *paths)
{
    const size_t count = paths->nodes.count;
    Collector *collector = paths->collector;
    uint8_t *const uses = memset(VEC_RESERVE(&collector->use, count), USED_BY_NONE, count);
    count_uses(paths, uses);

    uint32_t *const renamed = VEC_RESERVE(&collector->renamed, count);
    renamed[0] = 0;
    collector->kept.count = 0;
    VEC_PUSH(&collector->kept, paths->nodes.items[0]);
    for (const uint8_t *use = uses;
         (use = memchr(use + 1, USED_WIDELY, (size_t)(uses + count - use - 1)));)
        keep_node(collector, (uint32_t)(use - uses));
    map_free(&collector->newest);

    VEC_EACH (stamp, &paths->held)
        (*stamp)->node = renamed[(*stamp)->node];
    paths->held.count = 0;
    paths->nodes.count = collector->kept.count;
    memcpy(paths->nodes.items, collector->kept.items, collector->kept.count * sizeof(PathNode));
}

void paths_keep_only(Paths *paths, Stamp end)
{
    const uint32_t marker = (uint32_t)paths->nodes.count;
    paths->nodes.items[paths->nodes.count++] =
        (PathNode){end.cycle, blameless.reason, blameless.owner, end.node};
    Stamp last = {end.cycle, marker};
    paths_hold(paths, &last);
    paths_collect(paths);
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
