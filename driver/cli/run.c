// cubesim run
#include "driver/cli/cli.h"
#include "driver/cli/console.h"
#include "driver/run/advise.h"
#include "reports/format/table.h"
#include "reports/summary.h"
#include "reports/verdict/advice.h"
#include "traces/runs.h"

// Adds the fastest suggestion, or nulls if none was faster.
static bool add_advice(Store *store, int64_t run_id, Table *table, Diag *diag)
{
    Advice advice;
    const bool ok = advice_read(store, run_id, &advice, diag);
    const Finding *best = advice.findings.items;
    const bool is_faster = advice.findings.count && best->simulated_cycles;
    table_set(table, 0, "advised_flags", is_faster ? text_cell(best->flags.items) : NULL_CELL);
    table_set(table, 0, "advised_cycles",
              is_faster ? integer_cell(best->simulated_cycles) : NULL_CELL);
    findings_free(&advice.findings);
    return ok;
}

static bool print_json(Store *store, int64_t run_id, bool is_advised, Diag *diag)
{
    Table table = {0};
    const bool ok = store_read_summary(store, run_id, &table, diag) &&
                    (!is_advised || add_advice(store, run_id, &table, diag));
    if (ok)
        table_print_json(stdout, &table, 0);
    table_free(&table);
    return ok;
}

static bool advise(Store *store, int64_t run_id, const RunOptions *options, const Diag *listener,
                   Diag *diag)
{
    Findings findings;
    const bool ok = simulate_suggestions(store, run_id, options, &findings, diag) &&
                    store_suggestions(store, run_id, &findings, diag);
    if (ok && findings.count == 0)
        diag_notice(listener, "--advise found no setting to suggest, so it simulated nothing more");
    findings_free(&findings);
    return ok;
}

// A failed check is stored and shown too. Should the store fail then, both errors are told.
static bool save_and_print(const Invocation *invocation, const RunOptions *options, Run *run,
                           Store *store, Diag *diag)
{
    Diag saving = {0};
    bool ok = run_save(run, store, &saving);
    const int64_t run_id = cell_integer(run_metrics(run)->value[METRIC_RUN_ID]);
    const bool is_advised = invocation->flag[FLAG_ADVISE] && run_result(run);
    ok = ok && (!is_advised || advise(store, run_id, options, diag, &saving));
    if (ok && invocation->flag[FLAG_JSON])
        ok = print_json(store, run_id, is_advised, &saving);
    else if (ok)
        ok = summary_print(stdout, store, run_id, stream_has_colour(stdout), &saving);
    if (!ok && !diag_ok(diag))
        return diag_append(diag, "\n%s", saving.message);
    return ok ? diag_ok(diag) : diag_invalid(diag, NO_SITE, "%s", saving.message);
}

static bool run_kernel_once(const Invocation *invocation, Diag *diag)
{
    RunOptions options;
    if (!invocation_run_options(invocation, &options, diag))
        return false;
    options.keep_tasks = true;
    Settings settings = {0};
    invocation_settings(invocation, &settings);
    Run *run = run_open(&settings, &options, diag);
    settings_free(&settings);

    // The store is opened first, so that no long simulation is lost to a wrong --db.
    Store *store = run ? invocation_store(invocation, STORE_WRITE, diag) : NULL;
    const bool ok = store && (run_simulate(run, diag) || run_has_record(run)) &&
                    save_and_print(invocation, &options, run, store, diag);
    store_close(store);
    run_free(run);
    return ok;
}

const Command run_command = {
    .name = "run",
    .operands = "KERNEL",
    .min_operands = 1,
    .max_operands = 1,
    .flags = SETTING_FLAGS | FLAG_BIT(FLAG_TIMING_ONLY) | FLAG_BIT(FLAG_CHECK) |
             FLAG_BIT(FLAG_STRICT) | FLAG_BIT(FLAG_GOLDEN) | FLAG_BIT(FLAG_OUTPUTS) |
             FLAG_BIT(FLAG_TIMELINE) | FLAG_BIT(FLAG_ADVISE) | FLAG_BIT(FLAG_JSON) |
             FLAG_BIT(FLAG_JOBS),
    .summary = "Compile, verify and simulate a kernel, store the run and explain it",
    .description =
        "Compiles a kernel, proves it free of races and deadlock, simulates it, stores the run "
        "and prints a summary. KERNEL is a bundled name (`cubesim list kernels`), a .lua file, "
        "a .casm file, a model's config.json or its folder, or run:ID for a stored run, whose "
        "settings are then "
        "the defaults.\n"
        "Inputs that --inputs does not supply are generated. A run that fails reports no time.",
    .examples = "cubesim run mla_decode --case low --check\n"
                "cubesim run matmul -D m=4096 -D n=4096 -D k=4096 --timing-only --json\n"
                "cubesim run llama_layer --timing-only --advise\n"
                "cubesim run mine.lua --inputs data --golden expected",
    .run = run_kernel_once,
};
