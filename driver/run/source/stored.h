// A stored run as a source. Its text, chip, settings and inputs are defaults for a new run, which
// is stored under the original kernel's name and needs nothing of the old one.
#pragma once

#include "driver/run/source/source.h"

// Copies all that it needs, so the store may be closed afterwards. Returns NULL on failure.
Source *stored_source_open(Store *store, int64_t run_id, Diag *diag);
