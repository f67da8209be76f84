#include "sim/timing/path.h"

// These say how many stamps and live children lead back to a node.
enum { USED_BY_NONE, USED_BY_ONE_CHILD, USED_WIDELY };

static const Blame no_blame = {NO_INDEX, NO_INDEX, PATH_CAUSE_COUNT, PIPE_ALL};

typedef struct {
    const Paths *paths;
    uint8_t *use;      // Each old node has an entry.
    uint32_t *renamed; // Each old node has an entry.
    PathNodes kept;
    IndexVec chain; // These old nodes are being summed, newest first.
    Map newest;     // It leads from a blame to the last kept node that bears it.
} Collector;

void paths_init(Paths *paths, bool by_task, bool is_skipped)
{
    *paths = (Paths){.by_task = by_task, .is_skipped = is_skipped};
    VEC_PUSH(&paths->nodes, (PathNode){.blame = no_blame});
}

void paths_free(Paths *paths)
{
    VEC_FREE(&paths->nodes);
    VEC_FREE(&paths->held);
}

void paths_hold(Paths *paths, Stamp *stamp)
{
    if (stamp->node != 0)
        VEC_PUSH(&paths->held, stamp);
}

static void count_uses(const Paths *paths, uint8_t *use)
{
    const PathNode *nodes = paths->nodes.items;
    use[0] = USED_WIDELY;
    VEC_EACH (stamp, &paths->held)
        use[(*stamp)->node] = USED_WIDELY;
    for (size_t node = paths->nodes.count - 1; node > 0; node--) {
        if (use[node] == USED_BY_NONE)
            continue;
        const uint32_t parent = nodes[node].parent;
        const bool leaves_task =
            paths->by_task && nodes[parent].blame.owner != nodes[node].blame.owner;
        use[parent] = use[parent] == USED_BY_NONE && !leaves_task ? USED_BY_ONE_CHILD : USED_WIDELY;
    }
}

// Keeps one node for each distinct blame of the chain, with its total length in `start_cycle`.
static void sum_chain(Collector *collector)
{
    const PathNode *nodes = collector->paths->nodes.items;
    const size_t first = collector->kept.count;
    for (size_t i = collector->chain.count - 1; i > 0; i--) {
        const PathNode *node = &nodes[collector->chain.items[i]];
        Blame key = node->blame;
        if (collector->paths->by_task)
            // It is the same throughout a chain, so leaving it out keeps the map small.
            key.owner = 0;
        uint32_t *sum = map_entry(&collector->newest, &key, sizeof key);
        if (*sum == NO_INDEX || *sum < first) {
            *sum = (uint32_t)collector->kept.count;
            VEC_PUSH(&collector->kept, (PathNode){.blame = node->blame});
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
    } while (collector->use[ancestor] == USED_BY_ONE_CHILD);

    const size_t first = collector->kept.count;
    sum_chain(collector);
    VEC_PUSH(&collector->kept, (PathNode){.blame = nodes[node].blame});

    uint32_t parent = collector->renamed[ancestor];
    int64_t cycle = nodes[VEC_LAST(&collector->chain)].start_cycle;
    for (size_t i = first; i < collector->kept.count; i++) {
        PathNode *kept = &collector->kept.items[i];
        const int64_t cycles = kept->start_cycle;
        kept->start_cycle = cycle;
        kept->parent = parent;
        cycle += cycles;
        parent = (uint32_t)i;
    }
    collector->renamed[node] = parent;
}

void paths_collect(Paths *paths)
{
    const size_t count = paths->nodes.count;
    Collector collector = {
        .paths = paths, .use = MEM_NEW(uint8_t, count), .renamed = MEM_NEW(uint32_t, count)};
    count_uses(paths, collector.use);
    VEC_PUSH(&collector.kept, paths->nodes.items[0]);
    for (uint32_t node = 1; node < count; node++)
        if (collector.use[node] == USED_WIDELY)
            keep_node(&collector, node);

    VEC_EACH (stamp, &paths->held)
        (*stamp)->node = collector.renamed[(*stamp)->node];
    paths->held.count = 0;
    paths->nodes.count = collector.kept.count;
    memcpy(paths->nodes.items, collector.kept.items, collector.kept.count * sizeof(PathNode));

    VEC_FREE(&collector.kept);
    VEC_FREE(&collector.chain);
    map_free(&collector.newest);
    free(collector.renamed);
    free(collector.use);
}

void paths_keep_only(Paths *paths, Stamp end)
{
    const uint32_t marker = (uint32_t)paths->nodes.count;
    VEC_PUSH(&paths->nodes, (PathNode){end.cycle, end.node, no_blame});
    Stamp last = {end.cycle, marker};
    paths_hold(paths, &last);
    paths_collect(paths);
}
