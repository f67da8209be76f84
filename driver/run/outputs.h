// The folder that --outputs fills.
#pragma once

#include "base/tensor/tensor.h"

// Makes the folder, and those above it.
bool outputs_make_folder(const char *folder, Diag *diag);

// Writes NAME.npy there.
bool outputs_write(const char *folder, const char *name, const HostTensor *contents, Diag *diag);
