// Each scalar unit reads GM through a set-associative data cache, which replaces the line that was
// used least recently.
#pragma once

#include "isa/chip/figures.h"

typedef struct {
    int64_t line;
    uint32_t epoch; // The line is valid while this equals its cache's.
    bool is_dirty;
} CachedLine;

typedef struct {
    CachedLine *lines; // It is NULL until it is first used. Each set is in order of use.
    uint32_t epoch;
} DataCache;

// A zeroed cache must be emptied before its first use.
static inline void data_cache_empty(DataCache *cache)
{
    cache->epoch++;
}

// Brings a line in, and returns whether that takes a transfer: the first load from a line fetches
// it, and the first store into it pays for writing it back.
bool data_cache_misses(DataCache *cache, const Chip *chip, int64_t line, bool writes);
