// Sets of indices that can be joined. Entry i of the array leads towards the least of its set.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Gives each index a set of its own.
static inline void sets_reset(uint32_t *sets, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        sets[i] = i;
}

// Returns the least index of the set.
static inline uint32_t sets_find(uint32_t *sets, uint32_t index)
{
    while (sets[index] != index) {
        sets[index] = sets[sets[index]];
        index = sets[index];
    }
    return index;
}

static inline void sets_join(uint32_t *sets, uint32_t one, uint32_t other)
{
    const uint32_t a = sets_find(sets, one), b = sets_find(sets, other);
    sets[a > b ? a : b] = a > b ? b : a;
}
