// cubesim rerun
#include "driver/cli/cli.h"
#include "driver/cli/console.h"
#include "driver/run/source/stored.h"
#include "reports/compare/compare.h"
#include "reports/format/table.h"
#include "traces/runs.h"

#include <inttypes.h>

// Adds to `options` what the stored run had: values, a check against the evaluator, a timeline.
static bool inherit_options(Store *store, int64_t run_id, RunOptions *options, Diag *diag)
{
    Query query =
        query_open(store,
                   "SELECT has_values, has_timeline,"
                   "       EXISTS (SELECT * FROM checks WHERE run_id = id AND golden IS NULL),"
                   "       (SELECT min(golden) FROM checks WHERE run_id = id)"
                   " FROM runs WHERE id = ?",
                   CELLS(integer_cell(run_id)), diag);
    if (query_next(&query)) {
        const bool wants_values = options->check || options->golden_dir || options->outputs_dir;
        options->timing_only |= !wants_values && !cell_integer(query_cell(&query, 0));
        options->keep_timeline |= cell_integer(query_cell(&query, 1)) != 0;
        options->check |= !options->timing_only && cell_integer(query_cell(&query, 2));
        if (query_cell(&query, 3).kind == CELL_TEXT && !options->golden_dir)
            diag_notice(diag,
                        "the stored run was compared with %s, and this one is not; give --golden "
                        "DIR for that",
                        cell_text(query_cell(&query, 3)));
    }
    options->keep_tasks = true;
    return query_close(&query);
}

static void print_outcome(int64_t run_id, const Metrics *then, const Metrics *now)
{
    const Cell before = then->value[METRIC_CYCLES], after = now->value[METRIC_CYCLES];
    const Cell new_id = now->value[METRIC_RUN_ID], check = now->value[METRIC_CHECK];
    printf("Repeated run %" PRId64, run_id);
    if (new_id.kind == CELL_INTEGER)
        printf(" as run %" PRId64, new_id.integer);
    printf(": %s cycles", count_text(after.integer).text);
    if (before.kind == CELL_NULL)
        printf("; the stored run failed its check and has none");
    else if (before.integer == after.integer)
        printf(", the same as before");
    else
        printf(", which DIFFERS from the stored %s", count_text(before.integer).text);
    printf("%s.\n", check.kind == CELL_TEXT ? "; its check passes" : "");
}

// A store that cannot be written still answers the main question.
static bool save_and_compare(Run *run, int64_t run_id, Store *store, Diag *diag)
{
    Metrics then;
    Diag saving = {0};
    if (!store_read_metrics(store, run_id, &then, diag))
        return false;
    const bool saved = run_save(run, store, &saving);
    if (!diag_ok(diag))
        return false;
    print_outcome(run_id, &then, run_metrics(run));
    if (!saved)
        diag_notice(diag, "the repetition was not stored, and only its cycles were compared: %s",
                    saving.message);
    const int64_t ids[] = {run_id, cell_integer(run_metrics(run)->value[METRIC_RUN_ID])};
    return !saved || then.value[METRIC_CYCLES].kind == CELL_NULL ||
           compare_print_differences(stdout, store, (RunList){ids, COUNT_OF(ids)},
                                     stream_has_colour(stdout), diag);
}

static bool rerun(const Invocation *invocation, Diag *diag)
{
    RunOptions options;
    int64_t run_id = 0;
    Store *store = invocation_store(invocation, STORE_READ, diag);
    Run *run = NULL;
    if (store && invocation_run_options(invocation, &options, diag) &&
        store_find_run(store, invocation->operands.items[0], &run_id, diag) &&
        inherit_options(store, run_id, &options, diag))
        run = run_open_source(stored_source_open(store, run_id, diag), &(Settings){0}, &options,
                              diag);
    const bool ok = run && (run_simulate(run, diag) || run_has_record(run)) &&
                    save_and_compare(run, run_id, store, diag);
    run_free(run);
    store_close(store);
    return ok;
}

const Command rerun_command = {
    .name = "rerun",
    .operands = "RUN",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_BIT(FLAG_TIMING_ONLY) | FLAG_BIT(FLAG_CHECK) | FLAG_BIT(FLAG_STRICT) |
             FLAG_BIT(FLAG_GOLDEN) | FLAG_BIT(FLAG_OUTPUTS) | FLAG_BIT(FLAG_TIMELINE) |
             FLAG_BIT(FLAG_JOBS),
    .summary = "Repeat a run from the store alone, and name what differs",
    .description =
        "Repeats a run with the kernel text, settings, chip figures and program-shaping inputs "
        "that the store kept, and names whatever comes out differently. The repetition is stored "
        "with its tasks, so this is also how a row of a sweep gets its trace.",
    .examples = "cubesim rerun 7 --db colleague.db\ncubesim rerun 12 --timeline",
    .run = rerun,
};
