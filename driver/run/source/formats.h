// The sources that have a text. The ending of a name tells which kind it is.
#pragma once

#include "driver/run/source/source.h"

bool is_bundled_kernel(const char *name);

// Reads a bundled kernel, a file or a model's folder. Returns NULL on failure.
Source *source_read(const char *name, Diag *diag);

// Makes a source again from the texts that its trace gave, and opens no file.
Source *source_restore(const KernelSources *texts, Diag *diag);
