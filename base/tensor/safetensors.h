// The .safetensors format: the length of a JSON header in eight bytes, the header, which gives each
// tensor's dtype, shape and range of bytes, and then the data.
#pragma once

#include "base/tensor/saved_array.h"

typedef struct {
    const char *name;
    const char *refusal; // why no tensor can be read from it, such as an fp8 dtype; or NULL
    SavedArray array;
} SafetensorsEntry;

typedef VEC(SafetensorsEntry) SafetensorsEntries;

// Appends the tensors of a file that is held in memory, and reads none of their data. Their strings
// go in `arena`, and their arrays point into `bytes`.
bool safetensors_list(const uint8_t *bytes, size_t size_bytes, const char *path,
                      SafetensorsEntries *entries, Arena *arena, Diag *diag);
