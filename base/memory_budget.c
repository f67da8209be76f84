#include "base/memory_budget.h"

#include "base/arith.h"
#include "base/host.h"

#include <inttypes.h>

// Asking the host means reading several files, which a small run should be spared.
enum { ALWAYS_ALLOWED_BYTES = 16 * MIB };

bool memory_budget_allows(MemoryBudget *budget, int64_t needed_bytes, Site site, const char *what,
                          const char *way_out, Diag *diag)
{
    if (needed_bytes <= ALWAYS_ALLOWED_BYTES)
        return true;
    if (!budget->limit_bytes)
        budget->limit_bytes = host_memory_bytes();
    return needed_bytes <= budget->limit_bytes ||
           diag_invalid(diag, site,
                        "%s needs more than the %" PRId64 " MiB of host memory that this process "
                        "may use; %s",
                        what, budget->limit_bytes / MIB, way_out);
}
