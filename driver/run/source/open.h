// From what a user gives as KERNEL to its source.
#pragma once

#include "driver/run/source/source.h"

// `kernel` is a bundled name, a path, or run:ID in the store at `store_path`, which is
// DEFAULT_STORE_PATH if NULL. Returns NULL on failure.
Source *source_open(const char *kernel, const char *store_path, Diag *diag);
