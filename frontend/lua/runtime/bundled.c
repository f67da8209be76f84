#include "frontend/lua/runtime/bundled.h"

#include "base/embedded.h"

extern const EmbeddedFile embedded_kernels[];

const char *bundled_text(const char *name)
{
    const EmbeddedFile *file = embedded_find(embedded_kernels, short_printf("%s.lua", name).text);
    return file ? file->text : NULL;
}

bool bundled_next(BundledKind kind, size_t *cursor, ShortText *name)
{
    while (embedded_kernels[*cursor].name) {
        const EmbeddedFile *file = &embedded_kernels[(*cursor)++];
        if (kind == (strstr(file->text, "\nreturn kernel") ? BUNDLED_KERNEL : BUNDLED_MODULE)) {
            *name = short_printf("%.*s", (int)strcspn(file->name, "."), file->name);
            return true;
        }
    }
    return false;
}
