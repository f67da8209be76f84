// cubesim report
#include "driver/cli/cli.h"
#include "driver/cli/console.h"
#include "reports/details.h"
#include "reports/summary.h"
#include "reports/sweep.h"
#include "reports/table.h"
#include "traces/runs.h"

static bool choose_runs(const Invocation *invocation, Store *store, RunChoice *runs, Diag *diag)
{
    const char *run = invocation->operands.count ? invocation->operands.items[0] : NULL;
    const char *sweep = invocation->flag[FLAG_SWEEP];
    if (run && sweep)
        return diag_invalid(diag, NO_SITE, "name a run or a --sweep, not both");
    return sweep ? store_find_sweep(store, sweep, &runs->sweep_id, diag)
                 : store_find_run(store, run, &runs->run_id, diag);
}

static bool write_summary_csv(const char *path, Store *store, RunChoice runs, Diag *diag)
{
    if (runs.sweep_id)
        return sweep_write_csv(store, runs.sweep_id, WHOLE_SWEEP, path, diag);
    Table table = {0};
    const bool ok =
        store_read_summary(store, runs.run_id, &table, diag) && table_write_csv(&table, path, diag);
    table_free(&table);
    return ok;
}

// As CSV if that was asked for, and otherwise for the terminal.
static bool report_table(const Invocation *invocation, Store *store, RunChoice runs, Diag *diag)
{
    const char *name = invocation->flag[FLAG_TABLE];
    const char *csv = invocation->flag[FLAG_CSV];
    const bool colour = stream_has_colour(stdout);
    if (name && !text_equal(name, "summary")) {
        const DetailTable *table = detail_table_find(name, diag);
        return table && (csv ? detail_table_write_csv(csv, table, store, runs, diag)
                             : detail_table_print(stdout, table, store, runs, colour, diag));
    }
    if (csv)
        return write_summary_csv(csv, store, runs, diag);
    return runs.sweep_id ? sweep_print(stdout, store, runs.sweep_id, WHOLE_SWEEP, colour, diag)
                         : summary_print(stdout, store, runs.run_id, colour, diag);
}

static bool report(const Invocation *invocation, Diag *diag)
{
    Store *store = invocation_store(invocation, STORE_READ, diag);
    RunChoice runs = {0};
    const bool ok = store && choose_runs(invocation, store, &runs, diag) &&
                    report_table(invocation, store, runs, diag);
    store_close(store);
    return ok;
}

const Command report_command = {
    .name = "report",
    .operands = "[RUN]",
    .max_operands = 1,
    .flags = FLAG_BIT(FLAG_SWEEP) | FLAG_BIT(FLAG_TABLE) | FLAG_BIT(FLAG_CSV),
    .summary = "Report on a stored run or sweep",
    .description =
        "Reports on a run (the latest by default) or a sweep, from the store alone. The terminal "
        "gets a table's chief columns; CSV gets all of them, in full precision.",
    .examples = "cubesim report --table labels\ncubesim report 3 --table tasks --csv tasks.csv\n"
                "cubesim report --sweep 1 --csv -",
    .run = report,
};
