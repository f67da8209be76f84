// NumPy's .npz format: a zip archive, compressed or not, with a .npy file for each array.
#pragma once

#include "base/tensor/saved_array.h"

typedef struct zip NpzArchive;

typedef struct {
    const char *name; // without .npy
    uint64_t index;   // in the archive
} NpzMember;

typedef VEC(NpzMember) NpzMembers;

// Opens an archive that is held in memory, which must outlive it, and appends its arrays, with
// their names in `arena`. It unpacks nothing. NULL on failure.
NpzArchive *npz_open(const uint8_t *bytes, size_t size_bytes, const char *path, NpzMembers *members,
                     Arena *arena, Diag *diag);
void npz_close(NpzArchive *archive);

// Unpacks only a member's header, so the array has no data.
bool npz_describe(NpzArchive *archive, uint64_t index, const char *place, SavedArray *array,
                  Diag *diag);

// Gives a member's .npy file, for the caller to release with host_free_bulk, or NULL. Its header
// must suit `type` before the rest is unpacked, so a small archive cannot ask for much memory.
uint8_t *npz_unpack(NpzArchive *archive, uint64_t index, const char *place, const TensorType *type,
                    size_t *size_bytes, Diag *diag);
