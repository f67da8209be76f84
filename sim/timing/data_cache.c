#include "sim/timing/data_cache.h"

// Returns a line's place, which then leads its set. If it was absent, the place is that of the
// set's least recently used line, and is not valid.
static CachedLine *find_line(DataCache *cache, const Chip *chip, int64_t line)
{
    const int64_t count = chip->scalar.cache_bytes / chip->scalar.cache_line_bytes;
    const int64_t ways = min_i64(chip->scalar.cache_ways, count);
    if (!cache->lines)
        cache->lines = MEM_NEW(CachedLine, (size_t)count);
    CachedLine *set = &cache->lines[line % (count / ways) * ways];
    int64_t way = 0;
    while (way + 1 < ways && set[way].line != line)
        way++;
    const CachedLine found = set[way].line == line ? set[way] : (CachedLine){.line = line};
    for (; way > 0; way--)
        set[way] = set[way - 1];
    *set = found;
    return set;
}

bool data_cache_misses(DataCache *cache, const Chip *chip, int64_t line, bool writes)
{
    CachedLine *cached = find_line(cache, chip, line);
    if (cached->epoch == cache->epoch && (cached->is_dirty || !writes))
        return false;
    *cached = (CachedLine){line, cache->epoch, writes};
    return true;
}
