#include "frontend/lua/runtime/sources.h"

const char *source_file(const KernelSource *source)
{
    const char *bundled = text_after(source->name, BUNDLED_PREFIX);
    return bundled ? bundled : source->name;
}

const KernelSource *sources_find(const KernelSources *sources, const char *name)
{
    VEC_EACH (source, sources)
        if (text_equal(source->name, name))
            return source;
    return NULL;
}

void sources_add(KernelSources *sources, Arena *arena, const char *name, const char *text)
{
    if (!sources_find(sources, name))
        VEC_PUSH(sources, (KernelSource){arena_string(arena, name), arena_string(arena, text)});
}
