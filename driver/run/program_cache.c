#include "driver/run/program_cache.h"

#include "driver/run/binding.h"

enum { MAX_PROGRAMS = 256, MAX_TASKS_AND_INSTRUCTIONS = 1 << 20 };

ShortText program_key(RunOrigin origin, const Tensor *tensors, size_t tensor_count)
{
    InputRecords shaping = {0};
    for (const Tensor *tensor = tensors; tensor < tensors + tensor_count; tensor++)
        if (tensor->shaped_program)
            VEC_PUSH(&shaping, (InputRecord){.tensor = tensor->name,
                                             .contents = tensor->init.data,
                                             .size_bytes = row_major_bytes(&tensor->type)});
    origin.inputs = &shaping;
    const ShortText key = origin_key(&origin);
    VEC_FREE(&shaping);
    return key;
}

static CachedProgram *take_out(ProgramCache *cache, size_t index)
{
    CachedProgram **entries = cache->entries.items;
    CachedProgram *taken = entries[index];
    for (cache->entries.count--; index < cache->entries.count; index++)
        entries[index] = entries[index + 1];
    return taken;
}

static CachedProgram *use(ProgramCache *cache, CachedProgram *cached)
{
    VEC_PUSH(&cache->entries, cached);
    cached->use_count++;
    atomic_fetch_add(&cached->holders, 1);
    return cached;
}

CachedProgram *program_cache_find(ProgramCache *cache, ShortText key)
{
    for (size_t index = 0; index < cache->entries.count; index++)
        if (text_equal(cache->entries.items[index]->key.text, key.text))
            return use(cache, take_out(cache, index));
    return NULL;
}

static bool is_full(const ProgramCache *cache)
{
    size_t size = 0;
    VEC_EACH (entry, &cache->entries) {
        size += (*entry)->program->tasks.count;
        VEC_EACH (routine, &(*entry)->program->routines)
            size += routine->instr_count;
    }
    return cache->entries.count >= MAX_PROGRAMS || size > MAX_TASKS_AND_INSTRUCTIONS;
}

CachedProgram *program_cache_add(ProgramCache *cache, ShortText key, Program *program,
                                 LabelRecord *labels)
{
    while (cache->entries.count > 1 && is_full(cache))
        cached_program_release(take_out(cache, 0));
    CachedProgram *cached = MEM_NEW(CachedProgram, 1);
    *cached = (CachedProgram){.key = key, .program = program, .labels = labels, .holders = 1};
    return use(cache, cached);
}

void cached_program_release(CachedProgram *cached)
{
    if (atomic_fetch_sub(&cached->holders, 1) > 1)
        return;
    program_free(cached->program);
    free(cached->labels);
    free(cached);
}

void program_cache_free(ProgramCache *cache)
{
    VEC_EACH (entry, &cache->entries)
        cached_program_release(*entry);
    VEC_FREE(&cache->entries);
}
