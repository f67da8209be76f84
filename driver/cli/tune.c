// cubesim tune
#include "driver/tune/tune.h"
#include "driver/cli/batch.h"
#include "driver/cli/console.h"
#include "reports/format/run_command.h"
#include "reports/format/table.h"
#include "reports/verdict/edits.h"
#include "reports/verdict/verdict.h"
#include "traces/runs.h"

#include <inttypes.h>

enum { DEFAULT_BUDGET = 100 };

static Text winning_command(const Invocation *invocation, const Settings *winner)
{
    Text command = {0};
    spell_run_command(&command, winner);
    if (invocation->flag[FLAG_CHECK])
        text_printf(&command, " --check");
    if (invocation->flag[FLAG_DB] && names_stored_run(settings_text(winner, "kernel", ""))) {
        text_printf(&command, " --db ");
        shell_quote(&command, invocation->flag[FLAG_DB]);
    }
    return command;
}

static double speedup(const TuneResult *result)
{
    return result->start.time_us / result->best.time_us;
}

// The search labels a PyPTO kernel by its tile calls, and the kernel's own labels may merge other
// subgraphs. So this times the winner as its edits will run. Any other kernel gets no cycles.
static bool time_as_edited(const Invocation *invocation, Store *store, const TuneResult *result,
                           TimedRun *edited, Diag *diag)
{
    Table controls = {0};
    RunOptions options;
    bool ok = controls_read(store, result->best.run_id, &controls, diag) &&
              invocation_run_options(invocation, &options, diag);
    if (ok && controls.rows.count) {
        options.timing_only = true;
        options.check = false;
        Diag quiet = {0}; // The search has given the notices already.
        Run *run = run_open(&result->winner, &options, &quiet);
        ok = (run && run_simulate(run, &quiet)) || diag_invalid(diag, NO_SITE, "%s", quiet.message);
        if (ok)
            *edited = (TimedRun){.cycles = cell_integer(run_metrics(run)->value[METRIC_CYCLES]),
                                 .time_us = cell_real(run_metrics(run)->value[METRIC_TIME_US])};
        run_free(run);
    }
    table_free(&controls);
    return ok;
}

static bool print_json(Store *store, const TuneResult *result, TimedRun edited, const char *command,
                       Diag *diag)
{
    Table table = {0};
    Text edits = {0};
    const bool ok = store_read_summary(store, result->best.run_id, &table, diag) &&
                    edits_of_run(store, result->best.run_id, &edits, diag);
    if (ok) {
        table_set(&table, 0, "sweep_id", integer_cell(result->sweep_id));
        table_set(&table, 0, "tune_runs", integer_cell(result->runs));
        table_set(&table, 0, "default_cycles", integer_cell(result->start.cycles));
        table_set(&table, 0, "speedup", real_cell(speedup(result)));
        table_set(&table, 0, "command", text_cell(command));
        if (result->when_static.cycles)
            table_set(&table, 0, "static_cycles", integer_cell(result->when_static.cycles));
        if (edits.count)
            table_set(&table, 0, "edits", text_cell(edits.items));
        if (edited.cycles)
            table_set(&table, 0, "edited_cycles", integer_cell(edited.cycles));
        table_print_json(stdout, &table, 0);
    }
    VEC_FREE(&edits);
    table_free(&table);
    return ok;
}

static void add_result_row(Table *table, const char *name, TimedRun run, const Verdict *verdict)
{
    const size_t row = table_add_row(table);
    table_set(table, row, "", text_cell(name));
    table_set(table, row, "run", integer_cell(run.run_id));
    table_set(table, row, "cycles", integer_cell(run.cycles));
    table_set(table, row, "time_us", real_cell(run.time_us));
    table_set(table, row, "bound", text_cell(bound_names[verdict->bound]));
}

static void print_static(const TuneResult *result)
{
    const TimedRun run = result->when_static;
    if (run.cycles == 0)
        return;
    printf("With no AICPU, sched=static takes %s cycles, ", count_text(run.cycles).text);
    if (run.time_us < result->best.time_us)
        printf("a further speed-up of %.3fx (run %" PRId64 ").\n",
               result->best.time_us / run.time_us, run.run_id);
    else
        printf("and so gains nothing.\n");
}

static bool print_summary(Store *store, const TuneResult *result, TimedRun edited,
                          const char *command, Diag *diag)
{
    Verdict start, winner;
    if (!verdict_read(store, result->start.run_id, &start, diag) ||
        !verdict_read(store, result->best.run_id, &winner, diag))
        return false;
    printf("tune %" PRId64 ": %" PRId64 " run%s", result->sweep_id, result->runs,
           result->runs == 1 ? "" : "s");
    if (result->abandoned)
        printf(" (%" PRId64 " abandoned as too slow)", result->abandoned);
    if (result->illegal)
        printf(", and %" PRId64 " that did not compile", result->illegal);
    printf("\n\n");

    Table table = {0};
    add_result_row(&table, "default", result->start, &start);
    add_result_row(&table, "best", result->best, &winner);
    table_print(stdout, &table, 2, stream_has_colour(stdout));
    table_free(&table);

    if (result->best.run_id == result->start.run_id)
        printf("\nSpeed-up 1.000x: nothing tried beats the default.\n");
    else
        printf("\nSpeed-up %.3fx: %s.\n", speedup(result),
               verdict_difference(&winner, &start).text);
    print_static(result);
    if (edited.cycles && edited.cycles != result->best.cycles)
        printf("With the kernel's own labels, which the search sets aside, the best takes %s "
               "cycles, or %.2f us.\n",
               count_text(edited.cycles).text, edited.time_us);
    printf("\n%s\n", command);
    return edits_print(stdout, store, result->best.run_id, diag);
}

static bool tune_kernel(const Invocation *invocation, Diag *diag)
{
    int64_t budget = DEFAULT_BUDGET;
    RunOptions options;
    Configs given = {0};
    TuneResult result = {0};
    Store *store = NULL;
    if (invocation_integer(invocation, FLAG_BUDGET, 1, MAX_CONFIGS, &budget, diag) &&
        batch_options(invocation, AIM_TUNE, &options, diag) &&
        batch_configs(invocation, invocation->operands.items[0], NULL, &given, diag))
        store = invocation_store(invocation, STORE_WRITE, diag);
    TimedRun edited = {0};
    const bool finished = store && tune(&given, budget, &options, store, &result, diag) &&
                          time_as_edited(invocation, store, &result, &edited, diag);

    // A search that was cut short still shows its best, but not to a script.
    Text command = winning_command(invocation, &result.winner);
    if (finished && invocation->flag[FLAG_JSON])
        print_json(store, &result, edited, text_string(&command), diag);
    else if (result.best.run_id && !invocation->flag[FLAG_JSON])
        print_summary(store, &result, edited, text_string(&command), diag);
    VEC_FREE(&command);
    settings_free(&result.winner);
    configs_free(&given);
    store_close(store);
    return diag_ok(diag);
}

const Command tune_command = {
    .name = "tune",
    .operands = "KERNEL",
    .min_operands = 1,
    .max_operands = 1,
    .flags = BATCH_FLAGS | FLAG_BIT(FLAG_BUDGET) | FLAG_BIT(FLAG_JSON),
    .summary = "Search tiles and options, and print the best as a run command",
    .description =
        "Searches each label's tiles and options, and the kernel's own `space`, spending its runs "
        "where the time is. The budget is 100 runs by default; tiles that cannot fit cost none of "
        "it. The result is never slower than the default, and depends on --seed but not on "
        "--jobs. A configuration that falls far behind the best is abandoned, and has no time.\n"
        "A setting with alternatives, as in -D step=16,32,64, is searched among them. Any other "
        "setting is held, except that cube_tile and vec_tile without a label only say where to "
        "start.\n"
        "For run:ID of a PyPTO kernel, it keeps to what PyPTO can express, and prints the winner "
        "as edits of the kernel's lines.",
    .examples = "cubesim tune matmul -D m=1000 -D n=3000 -D k=2048 --budget 40\n"
                "cubesim tune mla_decode --case high -D cache.w_dq=default,prefetch --json",
    .run = tune_kernel,
};
