// A suggestion is run from the store, as `run:ID` with its settings would be. Those runs are not
// stored, so the user's own remains the latest.
#include "driver/run/advise.h"

#include "base/threads.h"
#include "driver/run/source/stored.h"
#include "reports/verdict/advice.h"
#include "traces/inserter.h"

typedef struct {
    Store *store;
    int64_t run_id;
    RunOptions options;
    Findings *findings;
} Trials;

static void simulate_one(void *context, size_t index, int32_t worker)
{
    (void)worker;
    const Trials *trials = context;
    Finding *finding = &trials->findings->items[index];
    Diag diag = {0};
    Run *run = run_open_source(stored_source_open(trials->store, trials->run_id, &diag),
                               &finding->settings, &trials->options, &diag);
    if (run && run_simulate(run, &diag))
        finding->simulated_cycles = run_result(run)->cycles;
    else
        finding->error = sentence_printf("%s", diag.message);
    run_free(run);
}

bool simulate_suggestions(Store *store, int64_t run_id, const RunOptions *options,
                          Findings *findings, Diag *diag)
{
    if (!advice_propose(store, run_id, findings, diag))
        return false;
    Trials trials = {
        store, run_id, {.timing_only = true, .jobs = 1, .cancel = options->cancel}, findings};
    parallel_for((int32_t)options->jobs, findings->count, simulate_one, &trials);
    return !run_is_cancelled(options) || diag_invalid(diag, NO_SITE, "interrupted");
}

bool store_suggestions(Store *store, int64_t run_id, const Findings *findings, Diag *diag)
{
    if (!store_begin(store, diag))
        return false;
    Inserter rows = inserter_open(store, "advice", run_id, diag);
    VEC_EACH (finding, findings) {
        const int64_t cycles = finding->simulated_cycles;
        insert_integer(&rows, "position", finding - findings->items);
        insert_text(&rows, "kind", finding_kind_names[finding->kind]);
        insert_text(&rows, "evidence", finding->evidence.text);
        insert_text(&rows, "advice", finding->advice.text);
        insert_text(&rows, "flags", text_string(&finding->flags));
        insert_text(&rows, "edits", text_string(&finding->edits));
        insert_integer(&rows, "estimated_saving_cycles", finding->cycles);
        insert_cell(&rows, "cycles", cycles ? integer_cell(cycles) : NULL_CELL);
        insert_text(&rows, "error", cycles ? NULL : finding->error.text);
        inserter_end_row(&rows);
    }
    return store_end(store, inserter_close(&rows), diag);
}
