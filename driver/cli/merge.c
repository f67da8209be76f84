// cubesim merge
#include "traces/merge.h"
#include "driver/cli/cli.h"

#include <inttypes.h>

// Every input is looked at first, so that a mistyped name changes nothing.
static bool check_inputs(const Invocation *invocation, Diag *diag)
{
    VEC_EACH (path, &invocation->operands) {
        Store *from = store_open(*path, STORE_INSPECT, diag);
        if (!from)
            return false;
        store_close(from);
    }
    return true;
}

static bool merge_one(Store *into, const char *path, Diag *diag)
{
    MergeTally tally = {0};
    Store *from = store_open(path, STORE_INSPECT, diag);
    const bool ok = from && store_merge(into, from, &tally, diag);
    store_close(from);
    if (ok)
        printf("%s: added %" PRId64 " runs and %" PRId64 " sweep rows; %" PRId64
               " runs were there already\n",
               path, tally.runs_added, tally.sweep_rows_added, tally.runs_known);
    return ok;
}

static bool merge(const Invocation *invocation, Diag *diag)
{
    Store *into =
        check_inputs(invocation, diag) ? invocation_store(invocation, STORE_WRITE, diag) : NULL;
    bool ok = into != NULL;
    for (size_t i = 0; ok && i < invocation->operands.count; i++)
        ok = merge_one(into, invocation->operands.items[i], diag);
    store_close(into);
    return ok;
}

const Command merge_command = {
    .name = "merge",
    .operands = "IN.db...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Add other stores' runs and sweeps to this one",
    .description =
        "Copies into --db every run and sweep row that it lacks, under new ids. The shards "
        "of one sweep become one sweep, and merging a store again adds nothing. The inputs may "
        "come from an older cubesim, and are left as they are.",
    .examples = "cubesim merge shard0.db shard1.db --db all.db",
    .run = merge,
};
