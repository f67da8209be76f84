// A kernel keeps the text of each file that it ran, so that a stored run can be traced again.
#pragma once

#include "base/text.h"
#include "base/vec.h"

// This starts the name of a source that is embedded in the binary: "bundled:matmul.lua".
#define BUNDLED_PREFIX "bundled:"

typedef struct {
    const char *name; // a path, or BUNDLED_PREFIX and a file name
    const char *text;
} KernelSource;

typedef VEC(KernelSource) KernelSources;

// Returns the source's name without BUNDLED_PREFIX.
const char *source_file(const KernelSource *source);

// Returns NULL if no source has this name.
const KernelSource *sources_find(const KernelSources *sources, const char *name);

// Copies a source into `arena`, unless `sources` has one of that name.
void sources_add(KernelSources *sources, Arena *arena, const char *name, const char *text);
