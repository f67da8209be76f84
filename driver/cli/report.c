// cubesim report
#include "base/file.h"
#include "driver/cli/cli.h"
#include "driver/cli/console.h"
#include "reports/compare/sweep.h"
#include "reports/details.h"
#include "reports/format/chrome_trace.h"
#include "reports/format/swimlane.h"
#include "reports/format/table.h"
#include "reports/html/html.h"
#include "reports/summary.h"
#include "traces/runs.h"

#include <math.h>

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

// Writes the table as CSV if that was asked for, and otherwise prints it for the terminal.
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

// Leaves `us` alone if the flag is absent.
static bool read_time(const Invocation *invocation, Flag flag, double *us, Diag *diag)
{
    const char *typed = invocation->flag[flag];
    return !typed || (parse_real(typed, us) && *us >= 0) ||
           diag_invalid(diag, NO_SITE, "--%s takes microseconds since the launch, not '%s'",
                        flag_table[flag].name, typed);
}

static bool report_trace(const Invocation *invocation, Store *store, RunChoice runs, Diag *diag)
{
    TraceFilter filter = {.cores = invocation->flag[FLAG_CORES], .to_us = INFINITY};
    return read_time(invocation, FLAG_FROM, &filter.from_us, diag) &&
           read_time(invocation, FLAG_TO, &filter.to_us, diag) &&
           chrome_trace_write(invocation->flag[FLAG_TRACE], store, runs.run_id, filter, diag);
}

static bool is_same_output(const char *a, const char *b)
{
    return a && b &&
           (text_equal(a, b) || is_same_file(a, b) || (output_is_stdout(a) && output_is_stdout(b)));
}

static bool check_outputs(const Invocation *invocation, Diag *diag)
{
    const char *const *flag = invocation->flag;
    const char *table = flag[FLAG_CSV] ? flag[FLAG_CSV] : flag[FLAG_TABLE] ? "-" : NULL;
    if (!flag[FLAG_TRACE] && (flag[FLAG_CORES] || flag[FLAG_FROM] || flag[FLAG_TO]))
        return diag_invalid(diag, NO_SITE, "--cores, --from and --to limit a --trace OUT");
    const char *const outputs[] = {table, flag[FLAG_HTML], flag[FLAG_TRACE], flag[FLAG_SWIMLANE]};
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        for (size_t j = 0; j < i; j++)
            if (is_same_output(outputs[i], outputs[j]))
                return diag_invalid(diag, NO_SITE,
                                    "two reports would go to one place; give each its own");
    return true;
}

static bool write_reports(const Invocation *invocation, Store *store, RunChoice runs, Diag *diag)
{
    const char *const *flag = invocation->flag;
    const bool wants_trace = flag[FLAG_TRACE] || flag[FLAG_SWIMLANE];
    const bool wants_table =
        flag[FLAG_TABLE] || flag[FLAG_CSV] || !(flag[FLAG_HTML] || wants_trace);
    if (wants_trace && runs.sweep_id)
        return diag_invalid(diag, NO_SITE,
                            "a trace is of one run, not of a sweep; `cubesim rerun RUN` stores "
                            "one of its runs with the tasks");
    return (!flag[FLAG_TRACE] || report_trace(invocation, store, runs, diag)) &&
           (!flag[FLAG_SWIMLANE] ||
            swimlane_write(flag[FLAG_SWIMLANE], store, runs.run_id, diag)) &&
           (!flag[FLAG_HTML] ||
            html_write(flag[FLAG_HTML], store, runs, cubesim_version_text, diag)) &&
           (!wants_table || report_table(invocation, store, runs, diag));
}

static bool report(const Invocation *invocation, Diag *diag)
{
    if (!check_outputs(invocation, diag))
        return false;
    Store *store = invocation_store(invocation, STORE_READ, diag);
    RunChoice runs = {0};
    const bool ok = store && choose_runs(invocation, store, &runs, diag) &&
                    write_reports(invocation, store, runs, diag);
    store_close(store);
    return ok;
}

const Command report_command = {
    .name = "report",
    .operands = "[RUN]",
    .max_operands = 1,
    .flags = FLAG_BIT(FLAG_SWEEP) | FLAG_BIT(FLAG_TABLE) | FLAG_BIT(FLAG_CSV) |
             FLAG_BIT(FLAG_HTML) | FLAG_BIT(FLAG_TRACE) | FLAG_BIT(FLAG_SWIMLANE) |
             FLAG_BIT(FLAG_CORES) | FLAG_BIT(FLAG_FROM) | FLAG_BIT(FLAG_TO),
    .summary = "Report on a stored run or sweep",
    .description =
        "Reports on a run (the latest by default) or a sweep, from the store alone. The terminal "
        "gets a table's chief columns; CSV gets all of them, in full precision.\n"
        "--html writes a page that needs no network. --trace writes a run's tasks for Perfetto, "
        "and its instructions too if it was run with --timeline. --swimlane writes the tasks for "
        "PyPTO's own viewer.",
    .examples = "cubesim report --table labels\ncubesim report 3 --table tasks --csv tasks.csv\n"
                "cubesim report --sweep 1 --csv -\ncubesim report --html run.html\n"
                "cubesim report --trace run.json --cores cube0-3 --from 10 --to 25",
    .run = report,
};
