// Seeded choices for the randomised tests.
#pragma once

#include <stdint.h>
#include <stdlib.h>

// From low to high, both included.
static inline int64_t roll(uint64_t *seed, int64_t low, int64_t high)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)((*seed >> 33) % (uint64_t)(high - low + 1));
}

static inline int trial_count(int quick)
{
    return getenv("CUBESIM_FULL") ? 30 * quick : quick;
}
