#include "reports/summary.h"

#include "reports/format/table.h"
#include "reports/operators.h"
#include "reports/verdict/advice.h"
#include "reports/verdict/verdict.h"
#include "traces/runs.h"

#include <inttypes.h>

enum { INDENT = 2, MAX_LABELS = 14 };

typedef struct {
    FILE *out;
    const char *bold, *dim, *good, *bad, *plain; // These are terminal codes, or "".
    bool colour;
    Table run; // It has one row.
    Table labels, checks, warnings;
    Table operators; // Only a sequence has these two.
    Text method;
    Settings given;
    Verdict verdict; // Only a run with figures has these two.
    Advice advice;
} Summary;

static const char run_sql[] =
    "SELECT run_summary.*, has_values, cube_cores, vector_cores,"
    " (SELECT count(*) FROM launches WHERE run_id = ?1) AS launch_count,"
    " (SELECT CAST(value * 1024 * 1024 * 1024 AS INTEGER) FROM chip_figures"
    "  WHERE chip_key = runs.chip_key AND name = 'hbm.size_gib') AS hbm_size_bytes,"
    " (SELECT count(*) FROM labels WHERE run_id = ?1) AS label_count,"
    " (SELECT count(golden) FROM checks WHERE run_id = ?1) AS golden_checks,"
    " (SELECT count(*) FROM cores WHERE run_id = ?1 AND kind = 'cube' AND tasks) AS cube_used,"
    " (SELECT count(*) FROM cores WHERE run_id = ?1 AND kind = 'vector' AND tasks) AS vector_used"
    " FROM run_summary JOIN runs ON id = run_summary.run_id LEFT JOIN totals USING (run_id)"
    " WHERE id = ?1";

// Selects the labels that hold most of the critical path, in the order in which they start.
static const char labels_sql[] =
    "SELECT iif(label = '', '(none)', label) AS label,"
    " 1.0 * critical_cycles / (SELECT cycles FROM totals WHERE run_id = ?1) AS critical_share,"
    " tasks, cube_cores_used || '+' || vector_cores_used AS cores, hbm_read_bytes, l2_hit_rate,"
    " coalesce(cube_tile, '-') AS cube_tile, coalesce(vec_tile, '-') AS vec_tile"
    " FROM (SELECT * FROM labels WHERE run_id = ?1 ORDER BY critical_cycles DESC, position LIMIT "
    "?2)"
    " ORDER BY start_cycle, position";

static Cell field(const Summary *summary, const char *name)
{
    return table_field(&summary->run, 0, name);
}

static ShortText figure(const Summary *summary, const char *name)
{
    return figure_text(name, field(summary, name));
}

static void print_title(const Summary *summary)
{
    FILE *out = summary->out;
    fprintf(out, "%s%s%s", summary->bold, cell_text(field(summary, "kernel")), summary->plain);
    VEC_EACH (setting, &summary->given.list)
        if (table_get(&summary->run, 0, setting->name).kind == CELL_NULL ||
            text_equal(setting->name, "case"))
            fprintf(out, " %s=%s", setting->name, setting->text);
    fprintf(out, "\n%srun %s on %s, sched %s, L2 %s%s%s\n\n", summary->dim,
            figure(summary, "run_id").text, figure(summary, "chip").text,
            figure(summary, "sched").text, figure(summary, "l2").text,
            cell_integer(field(summary, "has_values")) ? "" : ", timing only", summary->plain);
}

static void begin_line(const Summary *summary, const char *topic)
{
    fprintf(summary->out, "%*s%s%-9s%s", INDENT, "", summary->dim, topic, summary->plain);
}

// Prints `lead`, the figure and `tail`, unless the figure is null or a size of nothing.
static void print_part(const Summary *summary, const char *lead, const char *name, const char *tail)
{
    const Cell cell = field(summary, name);
    if (cell.kind != CELL_NULL && (cell.kind != CELL_INTEGER || cell.integer != 0))
        fprintf(summary->out, "%s%s%s", lead, figure(summary, name).text, tail);
}

static void print_cores(const Summary *summary)
{
    if (cell_integer(field(summary, "cube_used"))) {
        begin_line(summary, "cube");
        print_part(summary, "", "cube_used", "");
        print_part(summary, " of ", "cube_cores", " cores");
        print_part(summary, " at ", "mac_efficiency", " of the chip's peak");
        print_part(summary, "; busy: mac ", "aic_mac_ratio", "");
        print_part(summary, ", mte1 ", "aic_mte1_ratio", "");
        print_part(summary, ", mte2 ", "aic_mte2_ratio", "");
        print_part(summary, ", fixpipe ", "aic_fixpipe_ratio", "");
        print_part(summary, ", scalar ", "aic_scalar_ratio", "");
        fputc('\n', summary->out);
    }
    if (cell_integer(field(summary, "vector_used"))) {
        begin_line(summary, "vector");
        print_part(summary, "", "vector_used", "");
        print_part(summary, " of ", "vector_cores", " cores");
        print_part(summary, "; busy: vec ", "aiv_vec_ratio", "");
        print_part(summary, ", mte2 ", "aiv_mte2_ratio", "");
        print_part(summary, ", mte3 ", "aiv_mte3_ratio", "");
        print_part(summary, ", scalar ", "aiv_scalar_ratio", "");
        fputc('\n', summary->out);
    }
}

static void print_memory(const Summary *summary)
{
    FILE *out = summary->out;
    const double moved_bytes =
        cell_real(field(summary, "hbm_read_bytes")) + cell_real(field(summary, "hbm_write_bytes"));
    const double time_ns = 1000 * cell_real(field(summary, "time_us"));
    begin_line(summary, "HBM");
    fprintf(out, "read %s", figure(summary, "hbm_read_bytes").text);
    print_part(summary, " (", "hbm_amplification", "x the inputs)");
    fprintf(out, ", wrote %s: %s GB/s\n", figure(summary, "hbm_write_bytes").text,
            count_text(time_ns > 0 ? (int64_t)(moved_bytes / time_ns) : 0).text);

    if (field(summary, "l2_hit_rate").kind != CELL_NULL) {
        begin_line(summary, "L2");
        print_part(summary, "hits ", "l2_hit_rate", " of reads");
        print_part(summary, ", ", "handoff_hit_rate", " of handoffs between tasks");
        fputc('\n', out);
    }

    const int64_t rows = cell_integer(field(summary, "indexed_rows"));
    if (rows > 0) {
        begin_line(summary, "indexed");
        fprintf(out, "%s in %s row%s of %s", figure(summary, "indexed_bytes").text,
                count_text(rows).text, rows == 1 ? "" : "s",
                bytes_text(cell_integer(field(summary, "indexed_bytes")) / rows).text);
        print_part(summary, "; scalar units reached ", "scalar_gm_bytes", " of GM");
        fputc('\n', out);
    }

    begin_line(summary, "buffers");
    print_part(summary, "L1 ", "l1_peak_bytes", ", ");
    print_part(summary, "L1 reuse ", "l1_reuse", "x, ");
    print_part(summary, "L0A ", "l0a_peak_bytes", ", ");
    print_part(summary, "L0B ", "l0b_peak_bytes", ", ");
    print_part(summary, "L0C ", "l0c_peak_bytes", ", ");
    print_part(summary, "UB ", "ub_peak_bytes", ", ");
    fprintf(out, "workspace %s\n", figure(summary, "workspace_bytes").text);
}

static void print_figures(const Summary *summary)
{
    FILE *out = summary->out;
    const ShortText tasks = figure(summary, "tasks"),
                    instructions = figure(summary, "instructions");
    fprintf(out, "%*s%s%s us, %s cycles%s (%s task%s, %s instruction%s)\n", INDENT, "",
            summary->bold, figure(summary, "time_us").text, figure(summary, "cycles").text,
            summary->plain, tasks.text, text_equal(tasks.text, "1") ? "" : "s", instructions.text,
            text_equal(instructions.text, "1") ? "" : "s");
    verdict_print(out, &summary->verdict, INDENT, summary->colour);
    advice_print(out, &summary->advice, INDENT, summary->colour);
    fputc('\n', out);
    begin_line(summary, "span");
    print_part(summary, "", "span_us", " us from the first task's start to the last task's end\n");
    print_cores(summary);
    print_memory(summary);
    fputc('\n', out);
    table_print(out, &summary->labels, INDENT, summary->colour);
    const int64_t hidden = cell_integer(field(summary, "label_count")) - MAX_LABELS;
    if (hidden > 0)
        fprintf(out, "%*sand %" PRId64 " more, in `cubesim report --table labels`\n", INDENT, "",
                hidden);
}

static void print_sequence(const Summary *summary)
{
    FILE *out = summary->out;
    fprintf(out, "%*s%s%s us", INDENT, "", summary->bold, figure(summary, "time_us").text);
    print_part(summary, ", ", "tokens_per_s", " tokens a second");
    fprintf(out, "%s (%s launches, %s cycles)\n", summary->plain,
            count_text(cell_integer(field(summary, "launch_count"))).text,
            figure(summary, "cycles").text);
    verdict_print(out, &summary->verdict, INDENT, summary->colour);
    for (const char *line = text_string(&summary->method); *line; line += *line == '\n') {
        const int length = (int)strcspn(line, "\n");
        fprintf(out, "%*s%.*s\n", INDENT, "", length, line);
        line += length;
    }
    fputc('\n', out);
    begin_line(summary, "memory");
    fprintf(out, "weights %s and cache %s, of the chip's %s\n",
            figure(summary, "weight_bytes").text, figure(summary, "kv_cache_bytes").text,
            figure(summary, "hbm_size_bytes").text);
    print_cores(summary);
    print_memory(summary);
    fputc('\n', out);
    operators_print(out, &summary->operators, INDENT, summary->colour);
}

static void print_checks(const Summary *summary)
{
    const Table *checks = &summary->checks;
    for (size_t row = 0; row < checks->rows.count; row++) {
        const bool passed = cell_integer(table_field(checks, row, "passed"));
        fprintf(summary->out, "%s%*s%s%s%s against %s: %s\n", row ? "" : "\n", INDENT, "",
                passed ? summary->good : summary->bad, passed ? "check pass" : "check fail",
                summary->plain, cell_text(table_field(checks, row, "against")),
                cell_text(table_field(checks, row, "detail")));
        if (table_field(checks, row, "location").kind == CELL_TEXT)
            fprintf(summary->out, "%*s%s\n", 2 * INDENT, "",
                    cell_text(table_field(checks, row, "location")));
    }
}

static void print_limits_of_pass(const Summary *summary)
{
    if (!text_equal(cell_text(field(summary, "check")), "pass"))
        return;
    const char *limits = cell_integer(field(summary, "golden_checks"))
                             ? "This does not prove other inputs or shapes right, nor an output "
                               "with no expected file."
                             : "This does not prove the kernel's mathematics, which the evaluator "
                               "shares; --golden can.";
    fprintf(summary->out, "%*s%s%s%s\n", INDENT, "", summary->dim, limits, summary->plain);
}

static void print_warnings(const Summary *summary)
{
    for (size_t row = 0; row < summary->warnings.rows.count; row++)
        fprintf(summary->out, "%s%*s%s%s%s\n", row ? "" : "\n", INDENT, "", summary->bad,
                cell_text(table_field(&summary->warnings, row, "text")), summary->plain);
}

static bool read_summary(Summary *summary, Store *store, int64_t run_id, Diag *diag)
{
    const Cell id = integer_cell(run_id);
    return store_table(store, run_sql, CELLS(id), &summary->run, diag) &&
           store_table(store, labels_sql, CELLS(id, integer_cell(MAX_LABELS)), &summary->labels,
                       diag) &&
           store_table(
               store,
               "SELECT passed, detail, location, coalesce(golden, 'the evaluator') AS against"
               " FROM checks WHERE run_id = ? ORDER BY position",
               CELLS(id), &summary->checks, diag) &&
           store_table(store, "SELECT text FROM run_warnings WHERE run_id = ? ORDER BY position",
                       CELLS(id), &summary->warnings, diag) &&
           store_read_settings(store, run_id, SETTINGS_GIVEN, &summary->given, diag);
}

// The run must have figures.
static bool read_judgement(Summary *summary, Store *store, int64_t run_id, Diag *diag)
{
    Evidence evidence;
    const bool ok =
        evidence_read(store, run_id, &evidence, diag) &&
        advice_of(&evidence, store, &summary->advice, diag) &&
        operators_read(&evidence, store, &summary->operators, diag) &&
        (!evidence.is_sequence || operators_read_method(store, run_id, &summary->method, diag));
    if (ok)
        summary->verdict = verdict_of(&evidence);
    evidence_free(&evidence);
    return ok;
}

bool summary_print(FILE *out, Store *store, int64_t run_id, bool colour, Diag *diag)
{
    Summary summary = {
        .out = out,
        .colour = colour,
        .bold = colour ? "\033[1m" : "",
        .dim = colour ? "\033[2m" : "",
        .good = colour ? "\033[32m" : "",
        .bad = colour ? "\033[31m" : "",
        .plain = colour ? "\033[0m" : "",
    };
    bool ok = read_summary(&summary, store, run_id, diag);
    const bool has_figures = ok && field(&summary, "cycles").kind != CELL_NULL;
    ok = ok && (!has_figures || read_judgement(&summary, store, run_id, diag));
    if (ok) {
        print_title(&summary);
        if (summary.operators.rows.count)
            print_sequence(&summary);
        else if (has_figures)
            print_figures(&summary);
        else
            fprintf(out, "%*sThe outputs are wrong, so no timing is reported.\n", INDENT, "");
        print_checks(&summary);
        print_limits_of_pass(&summary);
        print_warnings(&summary);
    }
    findings_free(&summary.advice.findings);
    table_free(&summary.run);
    table_free(&summary.labels);
    table_free(&summary.checks);
    table_free(&summary.operators);
    VEC_FREE(&summary.method);
    table_free(&summary.warnings);
    settings_free(&summary.given);
    return ok;
}
