// Tensor files. NAME.npy is in row-major order whatever the layout, with bf16 as float32; NAME.bin
// is the device's bytes as they are.
#pragma once

#include "base/tensor/tensor.h"

// Of a file's bytes, in hexadecimal.
typedef struct {
    char hex[33];
} ContentHash;

// Allocates `tensor` as `type` and fills it from a .npy or a .bin file, by the path's ending. On
// failure nothing is left allocated. Gives a notice when a .bin feeds an NZ tensor, and when
// float32 values had to be rounded to bf16. `hash` may be NULL.
bool tensor_file_read(const char *path, const TensorType *type, HostTensor *tensor,
                      ContentHash *hash, Diag *diag);

// Likewise for expected values, which references tend to compute more finely: floats of any width
// are rounded to the tensor's type.
bool tensor_file_read_expected(const char *path, const TensorType *type, HostTensor *tensor,
                               Diag *diag);

// The hash alone, for a run that needs no values. The file's type and size are still checked.
bool tensor_file_hash(const char *path, const TensorType *type, ContentHash *hash, Diag *diag);

// Like tensor_file_read, for a .npy file held in memory. `path` is for messages.
bool tensor_from_npy(const uint8_t *bytes, size_t size_bytes, const char *path,
                     const TensorType *type, HostTensor *tensor, Diag *diag);

// Writes a .npy or a .bin file, by the path's ending, whole or not at all.
bool tensor_file_write(const char *path, const HostTensor *tensor, Diag *diag);
