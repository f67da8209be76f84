// Collecting the critical path's garbage must make no difference to the path.
#include "sim/timing/path.h"

#include <criterion/criterion.h>

enum { STAMPS = 12, STEPS = 150000, REACH_CYCLES = 25, SITES = 3 };

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}

// Stamps move on, and now and then follow another from a little before it.
static Paths random_path(bool by_task, int64_t steps_per_collection)
{
    Paths paths = {.by_task = by_task, .reach_cycles = REACH_CYCLES};
    paths_init(&paths);
    Stamp stamps[STAMPS] = {0};
    uint64_t seed = 1;
    for (uint32_t step = 1; step <= STEPS; step++) {
        Stamp *stamp = &stamps[below(&seed, 1 + below(&seed, STAMPS))], from = *stamp;
        int64_t cycles = 1 + below(&seed, 9);
        if (below(&seed, 8) == 0) {
            const int64_t lead_cycles = below(&seed, REACH_CYCLES + 1);
            from = stamp_before(&paths, stamps[below(&seed, 2)], lead_cycles);
            cycles += lead_cycles;
        }
        const uint32_t owner = by_task ? step / 16 : step % 2;
        *stamp = stamp_after(&paths, from, cycles,
                             blame_of(owner, below(&seed, SITES), PATH_WORK, PIPE_M));
        if (step % steps_per_collection == 0) {
            for (size_t i = 0; i < STAMPS; i++)
                paths_hold(&paths, &stamps[i]);
            paths_collect(&paths, STAMPS);
        }
    }
    paths_keep_only(&paths, stamps[0]);
    return paths;
}

Test(path, it_is_the_same_whenever_garbage_is_collected)
{
    for (int by_task = 0; by_task < 2; by_task++) {
        Paths never = random_path(by_task, STEPS + 1),
              often = random_path(by_task, by_task ? 5000 : 50);
        cr_assert_eq(often.nodes.count, never.nodes.count);
        cr_assert_eq(
            memcmp(often.nodes.items, never.nodes.items, never.nodes.count * sizeof(PathNode)), 0);
        cr_assert_gt(never.nodes.count, by_task ? 17000 : 2 * SITES); // Some nodes have settled.
        paths_free(&never);
        paths_free(&often);
    }
}
