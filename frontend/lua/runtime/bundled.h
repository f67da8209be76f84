// The binary holds the Lua files of frontend/kernels/ and frontend/models/. Names here have no
// folder and no extension.
#pragma once

#include "base/text.h"

typedef enum { BUNDLED_KERNEL, BUNDLED_MODULE } BundledKind;

// Returns NULL if no file has this name.
const char *bundled_text(const char *name);

// Gives the names of the files of one kind in turn, sorted. `*cursor` starts at 0.
bool bundled_next(BundledKind kind, size_t *cursor, ShortText *name);
