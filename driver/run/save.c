// Storing a run that has ended.
#include "driver/run/label_records.h"
#include "driver/run/run.h"
#include "driver/run/state.h"

bool run_has_record(const Run *run)
{
    return run->has_ended;
}

bool run_add_to_store(const Run *run, Store *store, int64_t *run_id, Diag *diag)
{
    const RunOptions *options = &run->options;
    const bool ok = !run->mismatch;
    const RunOrigin origin = run_origin(run);
    ControlRecords controls = control_records(run->trace.graph);
    // A launch's time also depends on what the device did before, so it answers for no other run.
    const ShortText key = short_printf("%s%s", options->device ? "launch/" : "", run->key.text);
    const RunRecord record = {
        .origin = &origin,
        .key = key.text,
        .command = options->command,
        .given = &run->setup.given,
        .has_values = !options->timing_only,
        .has_tasks = ok && (options->keep_tasks || options->keep_timeline),
        .has_timeline = ok && options->keep_timeline,
        .checks = run->checks.records.items,
        .check_count = run->checks.records.count,
        .warnings = run->warnings.items,
        .warning_count = run->warnings.count,
        .controls = controls,
        .operators = run->operators,
        .launches = run->launches,
        .metrics = &run->metrics,
        .program = run->trace.program,
        .labels = run->label_records,
        .result = run_result(run),
        .error = run->mismatch,
    };
    const bool stored = store_add_run(store, &record, run_id, diag);
    VEC_FREE(&controls);
    return stored;
}

bool run_save(Run *run, Store *store, Diag *diag)
{
    int64_t run_id = 0;
    if (!run_add_to_store(run, store, &run_id, diag))
        return false;
    run->metrics.value[METRIC_RUN_ID] = integer_cell(run_id);
    return true;
}
