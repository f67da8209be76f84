// The reports of cubesim.h, as text. They read only a store, so a run that lies in none is put in
// one that lasts for the call.
#include "driver/api/handle.h"
#include "reports/compare/sweep.h"
#include "reports/format/chrome_trace.h"
#include "reports/format/swimlane.h"
#include "reports/format/table.h"
#include "reports/html/html.h"
#include "reports/summary.h"
#include "reports/verdict/advice.h"
#include "reports/verdict/verdict.h"
#include "traces/runs.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    Store *store;
    bool is_borrowed;
    RunChoice runs;
} Subject;

static bool open_subject(Cubesim *sim, int64_t run_id, Subject *subject)
{
    Diag *diag = &sim->diag;
    const SweepPlace *sweep = &sim->sweep;
    if (run_id) {
        const char *path = sim->store_path ? sim->store_path : DEFAULT_STORE_PATH;
        subject->store = store_open(path, STORE_READ, diag);
        return subject->store &&
               store_find_run(subject->store, short_printf("%" PRId64, run_id).text,
                              &subject->runs.run_id, diag);
    }
    if (sweep->id) {
        *subject = (Subject){.store = sweep->memory_store
                                          ? sweep->memory_store
                                          : store_open(sweep->store_path, STORE_READ, diag),
                             .is_borrowed = sweep->memory_store != NULL,
                             .runs.sweep_id = sweep->id};
        return subject->store != NULL;
    }
    if (!handle_has_run(sim))
        return false;
    subject->store = store_open_in_memory(diag);
    return subject->store &&
           run_add_to_store(sim->run, subject->store, &subject->runs.run_id, diag) &&
           store_suggestions(subject->store, subject->runs.run_id, &sim->suggestions, diag);
}

static void close_subject(const Subject *subject)
{
    if (!subject->is_borrowed)
        store_close(subject->store);
}

static void print_metrics(FILE *out, const Metrics *metrics)
{
    Table table = {0};
    const size_t row = table_add_row(&table);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        table_set(&table, row, metric_table[metric].name, metrics->value[metric]);
    table_print_json(out, &table, row);
    table_free(&table);
}

static bool print_json(FILE *out, const Subject *subject, Diag *diag)
{
    if (subject->runs.run_id) {
        Metrics metrics;
        const bool ok = store_read_metrics(subject->store, subject->runs.run_id, &metrics, diag);
        if (ok)
            print_metrics(out, &metrics);
        return ok;
    }
    Table rows = {0};
    const bool ok = store_read_sweep(subject->store, subject->runs.sweep_id, &rows, diag);
    for (size_t row = 0; ok && row < rows.rows.count; row++)
        table_print_json(out, &rows, row);
    table_free(&rows);
    return ok;
}

static bool read_verdict(const Subject *subject, Verdict *verdict, Diag *diag)
{
    Metrics metrics;
    if (subject->runs.sweep_id)
        return diag_invalid(diag, NO_SITE, "a verdict is on one run, not on a sweep");
    return store_read_metrics(subject->store, subject->runs.run_id, &metrics, diag) &&
           (metrics.value[METRIC_CYCLES].kind != CELL_NULL ||
            diag_invalid(diag, NO_SITE, "the run failed its check, so it has no metrics")) &&
           verdict_read(subject->store, subject->runs.run_id, verdict, diag);
}

static bool print_verdict(FILE *out, const Subject *subject, const Verdict *verdict, Diag *diag)
{
    Advice advice;
    const bool ok = advice_read(subject->store, subject->runs.run_id, &advice, diag);
    verdict_print(out, verdict, 0, false);
    advice_print(out, &advice, 0, false);
    findings_free(&advice.findings);
    return ok;
}

static bool print_report(FILE *out, const Subject *subject, CubesimReport report, Diag *diag)
{
    const RunChoice runs = subject->runs;
    Verdict verdict = {0};
    switch (report) {
    case CUBESIM_REPORT_JSON:
        return print_json(out, subject, diag);
    case CUBESIM_REPORT_SUMMARY:
        return runs.run_id
                   ? summary_print(out, subject->store, runs.run_id, false, diag)
                   : sweep_print(out, subject->store, runs.sweep_id, WHOLE_SWEEP, false, diag);
    case CUBESIM_REPORT_HTML:
        return html_print(out, subject->store, runs, cubesim_version_text, diag);
    case CUBESIM_REPORT_VERDICT:
    case CUBESIM_REPORT_BOUND:
        if (!read_verdict(subject, &verdict, diag))
            return false;
        if (report == CUBESIM_REPORT_VERDICT)
            return print_verdict(out, subject, &verdict, diag);
        fputs(bound_names[verdict.bound], out);
        return true;
    }
    return diag_invalid(diag, NO_SITE, "%d is no kind of report", (int)report);
}

// The stream replaces `*text`, which is whole once the stream is closed.
static FILE *open_text(char **text, size_t *size_bytes)
{
    free(*text);
    FILE *stream = open_memstream(text, size_bytes);
    if (!stream)
        abort();
    return stream;
}

CubesimStatus cubesim_report(Cubesim *sim, int64_t run_id, CubesimReport report, const char **text)
{
    diag_clear(&sim->diag);
    size_t size_bytes = 0;
    FILE *out = open_text(&sim->report, &size_bytes);
    Subject subject = {0};
    if (report == CUBESIM_REPORT_JSON && !run_id && sim->run)
        print_metrics(out, run_metrics(sim->run));
    else if (open_subject(sim, run_id, &subject))
        print_report(out, &subject, report, &sim->diag);
    close_subject(&subject);
    fclose(out);
    *text = sim->report;
    return handle_status(sim);
}

static bool open_traced_run(Cubesim *sim, int64_t run_id, Subject *subject)
{
    diag_clear(&sim->diag);
    if (!run_id && sim->sweep.id)
        return diag_invalid(&sim->diag, NO_SITE, "a trace is of one run, not of a sweep");
    return open_subject(sim, run_id, subject);
}

CubesimStatus cubesim_write_trace(Cubesim *sim, int64_t run_id, const char *path)
{
    Subject subject = {0};
    if (open_traced_run(sim, run_id, &subject))
        chrome_trace_write(path, subject.store, subject.runs.run_id,
                           (TraceFilter){.to_us = INFINITY}, &sim->diag);
    close_subject(&subject);
    return handle_status(sim);
}

CubesimStatus cubesim_write_swimlane(Cubesim *sim, int64_t run_id, const char *path)
{
    Subject subject = {0};
    if (open_traced_run(sim, run_id, &subject))
        swimlane_write(path, subject.store, subject.runs.run_id, &sim->diag);
    close_subject(&subject);
    return handle_status(sim);
}

CubesimStatus cubesim_verdict(Cubesim *sim, const char **bound, const char **text)
{
    diag_clear(&sim->diag);
    Subject subject = {0};
    Verdict verdict = {0};
    if (open_subject(sim, 0, &subject) && read_verdict(&subject, &verdict, &sim->diag)) {
        size_t size_bytes = 0;
        FILE *out = open_text(&sim->verdict, &size_bytes);
        print_verdict(out, &subject, &verdict, &sim->diag);
        fclose(out);
        if (bound)
            *bound = bound_names[verdict.bound];
        if (text)
            *text = sim->verdict;
    }
    close_subject(&subject);
    return handle_status(sim);
}
