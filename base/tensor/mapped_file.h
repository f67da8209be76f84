// A tensor file mapped into memory, so that only the parts that are used get read.
#pragma once

#include "base/diag.h"

#include <stddef.h>

// Zero-initialised, it maps nothing.
typedef struct {
    const uint8_t *bytes;
    size_t size_bytes;
} MappedFile;

// Refuses an empty file, and one that is not regular.
bool mapped_file_open(MappedFile *file, const char *path, Diag *diag);
void mapped_file_close(MappedFile *file);
