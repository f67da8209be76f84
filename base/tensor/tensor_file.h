// Files that hold one tensor. NAME.npy is in row-major order whatever the layout; NAME.bin is the
// device's bytes as they are.
#pragma once

#include "base/tensor/tensor.h"

// In hexadecimal.
typedef struct {
    char hex[33];
} ContentHash;

ContentHash content_hash_of(const void *bytes, size_t size_bytes, uint64_t seed);

// Allocates `tensor` as `type` and fills it from a .npy or a .bin file, by the path's ending. On
// failure nothing is left allocated. Gives the notices of saved_array_read, and one when a .bin
// feeds an NZ tensor. `hash` gets that of the file's bytes. Either result may be NULL; without
// `tensor`, the file's type and shape are still checked.
bool tensor_file_read(const char *path, const TensorType *type, HostTensor *tensor,
                      ContentHash *hash, Diag *diag);

// Like tensor_file_read, for a .npy file held in memory. `place` starts each message.
bool tensor_from_npy(const uint8_t *bytes, size_t size_bytes, const char *place,
                     const TensorType *type, HostTensor *tensor, Diag *diag);

// Writes a .npy or a .bin file, by the path's ending, whole or not at all. A .npy file gets bf16 as
// float32.
bool tensor_file_write(const char *path, const HostTensor *tensor, Diag *diag);
