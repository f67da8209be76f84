// cubesim compare
#include "reports/compare/compare.h"
#include "driver/cli/batch.h"
#include "driver/cli/console.h"
#include "traces/runs.h"

static bool find_runs(const Invocation *invocation, Store *store, int64_t *ids, Diag *diag)
{
    for (size_t i = 0; i < invocation->operands.count; i++)
        if (!store_find_run(store, invocation->operands.items[i], &ids[i], diag))
            return false;
    return true;
}

static bool compare(const Invocation *invocation, Diag *diag)
{
    const char *csv = invocation->flag[FLAG_CSV];
    int64_t *ids = MEM_NEW(int64_t, invocation->operands.count);
    const RunList runs = {ids, invocation->operands.count};
    Store *store = invocation_store(invocation, STORE_READ, diag);
    FILE *out = batch_report_stream(invocation);
    const bool ok =
        store && find_runs(invocation, store, ids, diag) &&
        (!csv || compare_write_csv(store, runs, csv, diag)) &&
        (out != stdout || compare_print(out, store, runs, stream_has_colour(out), diag));
    store_close(store);
    free(ids);
    return ok;
}

const Command compare_command = {
    .name = "compare",
    .operands = "RUN RUN...",
    .min_operands = 2,
    .max_operands = 64,
    .flags = FLAG_BIT(FLAG_CSV),
    .summary = "Set runs side by side, and explain their difference",
    .description =
        "Compares runs with the first one named: the settings and tiles that differ, the metrics, "
        "and where the critical path gained or lost its cycles, largest differences first.",
    .examples = "cubesim compare 1 2\ncubesim compare 1 2 5 --csv comparison.csv",
    .run = compare,
};
