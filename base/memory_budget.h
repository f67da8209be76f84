// Refuses work that would exhaust the host, while there is still memory to say so. A table that
// grows with the user's input keeps a budget, and checks against it an estimate of all that the run
// will need.
#pragma once

#include "base/diag.h"

// Zero-initialise it. It asks the host for its limit once, and only if an estimate grows large.
typedef struct {
    int64_t limit_bytes;
} MemoryBudget;

// Fails with "WHAT needs more than the N MiB of host memory ...; WAY_OUT".
bool memory_budget_allows(MemoryBudget *budget, int64_t needed_bytes, Site site, const char *what,
                          const char *way_out, Diag *diag);
