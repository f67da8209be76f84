#include "driver/run/source/formats.h"

#include "driver/run/source/kinds.h"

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

Source *source_read(const char *name, Diag *diag)
{
    return format_of(name)->read(name, diag);
}

Source *source_restore(const KernelSources *texts, Diag *diag)
{
    return format_of(texts->items[0].name)->restore(texts, diag);
}
