// The folder that --outputs fills.
#pragma once

#include "base/tensor/tensor.h"

// Makes the folder, and those above it.
bool outputs_make_folder(const char *folder, Diag *diag);

// Tells whether writing NAME.npy there would replace the file at `path`, which may be NULL.
bool outputs_would_replace(const char *folder, const char *name, const char *path);

// Writes NAME.npy there.
bool outputs_write(const char *folder, const char *name, const HostTensor *contents, Diag *diag);
