// cubesim run
#include "driver/cli/cli.h"
#include "driver/cli/console.h"
#include "reports/format/table.h"
#include "reports/summary.h"
#include "traces/runs.h"

static bool print_json(Store *store, int64_t run_id, Diag *diag)
{
    Table table = {0};
    const bool ok = store_read_summary(store, run_id, &table, diag);
    if (ok)
        table_print_json(stdout, &table, 0);
    table_free(&table);
    return ok;
}

// A failed check is stored and shown too. Should the store fail then, both errors are told.
static bool save_and_print(const Invocation *invocation, Run *run, Store *store, Diag *diag)
{
    Diag saving = {0};
    bool ok = run_save(run, store, &saving);
    const int64_t run_id = cell_integer(run_metrics(run)->value[METRIC_RUN_ID]);
    if (ok && invocation->flag[FLAG_JSON])
        ok = print_json(store, run_id, &saving);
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
                    save_and_print(invocation, run, store, diag);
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
             FLAG_BIT(FLAG_GOLDEN) | FLAG_BIT(FLAG_OUTPUTS) | FLAG_BIT(FLAG_TIMELINE) |
             FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_JOBS),
    .summary = "Compile, verify and simulate a kernel, store the run and explain it",
    .description =
        "Compiles a kernel, proves it free of races and deadlock, simulates it, stores the run "
        "and prints a summary. KERNEL is a bundled name (`cubesim list kernels`), a .lua file, "
        "a .casm file, a model's config.json, or run:ID for a stored run, whose settings are then "
        "the defaults.\n"
        "Inputs that --inputs does not supply are generated. A run that fails reports no time.",
    .examples = "cubesim run mla_decode --case low --check\n"
                "cubesim run matmul -D m=4096 -D n=4096 -D k=4096 --timing-only --json\n"
                "cubesim run mine.lua --inputs data --golden expected",
    .run = run_kernel_once,
};
