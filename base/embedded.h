// cmake/embed.cmake compiles these files into the binary.
#pragma once

#include <stddef.h>
#include <string.h>

// A table of these is sorted by name and ends with a NULL name. `text` ends with a NUL.
typedef struct {
    const char *name; // with its extension
    const char *text;
    size_t size_bytes;
} EmbeddedFile;

static inline const EmbeddedFile *embedded_find(const EmbeddedFile *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}
