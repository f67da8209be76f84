#include "driver/run/source/formats.h"

#include "driver/run/source/kinds.h"

#include <unistd.h>

typedef struct {
    const char *extension; // NULL in the last row, which takes every other name
    Source *(*read)(const char *name, Diag *diag);
    Source *(*restore)(const KernelSources *texts, Diag *diag);
} Format;

static const Format formats[] = {
    {".casm", casm_source_read, casm_source_restore},
    {CALLS_EXTENSION, calls_source_read, calls_source_restore},
    {".json", model_source_read, lua_source_restore},
    {NULL, lua_source_read, lua_source_restore},
};

static const Format *format_of(const char *name)
{
    const char *extension = strrchr(name, '.');
    const Format *format = formats;
    while (format->extension && !(extension && text_equal_any_case(extension, format->extension)))
        format++;
    return format;
}

bool is_bundled_kernel(const char *name)
{
    Arena arena = {0};
    const NameList kernels = bundled_kernel_names(&arena);
    bool found = false;
    for (size_t i = 0; i < kernels.count; i++)
        found |= text_equal(kernels.names[i], name);
    arena_free(&arena);
    return found;
}

// Returns the config.json in a model's folder, or NULL if `name` is no such folder.
static char *config_in(const char *name)
{
    char *path = mem_printf("%s%sconfig.json", name, text_ends_with(name, "/") ? "" : "/");
    if (*name && access(path, F_OK) == 0 && !is_bundled_kernel(name))
        return path;
    free(path);
    return NULL;
}

Source *source_read(const char *name, Diag *diag)
{
    char *config = config_in(name);
    Source *source = config ? model_source_read(config, diag) : format_of(name)->read(name, diag);
    free(config);
    return source;
}

Source *source_restore(const KernelSources *texts, Diag *diag)
{
    return format_of(texts->items[0].name)->restore(texts, diag);
}
