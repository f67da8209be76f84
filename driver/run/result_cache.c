#include "driver/run/result_cache.h"

#include "isa/analysis/digest.h"

#include <pthread.h>

// Without its tasks, a result takes some 100 KB.
enum { MAX_RESULTS = 32 };

typedef struct {
    Digest program;
    L2Start start;
    bool skips_path;
} Key;

typedef struct {
    Key key;
    SimResult result;
    int64_t last_use; // It is 0 while the entry is empty.
} Entry;

struct ResultCache {
    pthread_mutex_t lock;
    Entry entries[MAX_RESULTS];
    int64_t uses;
};

ResultCache *result_cache_new(void)
{
    ResultCache *cache = MEM_NEW(ResultCache, 1);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void result_cache_free(ResultCache *cache)
{
    for (size_t i = 0; i < MAX_RESULTS; i++)
        sim_result_free(&cache->entries[i].result);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool is_same_key(const Key *a, const Key *b)
{
    return a->program.low == b->program.low && a->program.high == b->program.high &&
           a->start == b->start && a->skips_path == b->skips_path;
}

// A result that is over the limit is left for the simulator to refuse, as it would without a cache.
static bool recall(ResultCache *cache, const Key *key, int64_t limit_cycles, SimResult *result)
{
    bool found = false;
    pthread_mutex_lock(&cache->lock);
    for (Entry *entry = cache->entries; !found && entry < cache->entries + MAX_RESULTS; entry++) {
        found = entry->last_use && is_same_key(&entry->key, key) &&
                (!limit_cycles || entry->result.cycles <= limit_cycles);
        if (found) {
            *result = sim_result_copy(&entry->result);
            entry->last_use = ++cache->uses;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

static void remember(ResultCache *cache, const Key *key, const SimResult *result)
{
    pthread_mutex_lock(&cache->lock);
    Entry *oldest = cache->entries;
    for (Entry *entry = cache->entries; entry < cache->entries + MAX_RESULTS; entry++)
        oldest = entry->last_use < oldest->last_use ? entry : oldest;
    sim_result_free(&oldest->result);
    *oldest = (Entry){*key, sim_result_copy(result), ++cache->uses};
    pthread_mutex_unlock(&cache->lock);
}

bool result_cache_launch(ResultCache *cache, const Program *program, L2Start start,
                         const TimingOptions *options, SimResult *result, Diag *diag)
{
    if (!cache || options->keep_tasks || options->timeline)
        return device_launch_alone(program, start, options, result, diag);
    const Key key = {program_digest(program, options->rows), start, options->skips_path};
    if (recall(cache, &key, options->limit_cycles, result))
        return true;
    if (!device_launch_alone(program, start, options, result, diag))
        return false;
    remember(cache, &key, result);
    return true;
}
