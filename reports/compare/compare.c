#include "reports/compare/compare.h"

#include "reports/compare/comparison.h"
#include "reports/format/table.h"
#include "traces/runs.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_SHOWN = 16, LABELS_NAMED = 3, FIGURE_WIDTH = 13 };

static void add_csv_row(Table *table, RunList runs, SectionKind kind, const Line *line)
{
    const size_t row = table_add_row(table);
    table_set(table, row, "section", text_cell(comparison_sections[kind].name));
    table_set(table, row, "name", text_cell(line->name));
    for (size_t run = 0; run < runs.count; run++) {
        const Cell value = line->values[run];
        table_set(table, row, short_printf("run_%" PRId64, runs.ids[run]).text,
                  kind == SECTION_SETTING && value.kind == CELL_TEXT ? setting_cell(value.text)
                                                                     : value);
    }
    for (size_t run = 1; run < runs.count; run++) {
        table_set(table, row, short_printf("delta_%" PRId64, runs.ids[run]).text,
                  line_delta(line, run));
        table_set(table, row, short_printf("change_%" PRId64, runs.ids[run]).text,
                  line_change(line, run));
    }
}

bool compare_write_csv(Store *store, RunList runs, const char *path, Diag *diag)
{
    Comparison comparison;
    Table table = {0};
    bool ok = comparison_read(&comparison, store, runs, diag);
    for (SectionKind kind = 0; ok && kind < SECTION_COUNT; kind++)
        VEC_EACH (line, &comparison.lines[kind])
            if (line->weight > 0 || comparison_sections[kind].keeps_equal)
                add_csv_row(&table, runs, kind, line);
    ok = ok && table_write_csv(&table, path, diag);
    table_free(&table);
    comparison_free(&comparison);
    return ok;
}

static ShortText signed_figure(const char *unit, Cell delta)
{
    return short_printf("%s%s", cell_real(delta) > 0 ? "+" : "", figure_text(unit, delta).text);
}

// Spells a difference in the section's unit where it has one, and otherwise as a share.
static ShortText difference_text(SectionKind kind, const Line *line, size_t run)
{
    const Cell delta = line_delta(line, run), change = line_change(line, run);
    if (cell_real(delta) == 0)
        return (ShortText){""};
    if (comparison_sections[kind].unit)
        return signed_figure(comparison_sections[kind].unit, delta);
    return cell_is_number(change) ? change_text(change.real) : (ShortText){""};
}

// Each row has a unit of its own, so figures go in as text, and are set to the right here.
static void set_figure(Table *table, SectionKind kind, const char *heading, const char *text)
{
    const int width = kind >= SECTION_METRIC && *text ? FIGURE_WIDTH : 0;
    table_set(table, table->rows.count - 1,
              short_printf("%*s", kind >= SECTION_METRIC ? FIGURE_WIDTH : 0, heading).text,
              text_cell(short_printf("%*s", width, text).text));
}

// Returns how many of its rows differ.
static size_t print_section(FILE *out, const Comparison *comparison, SectionKind kind, bool colour)
{
    const RunList runs = comparison->runs;
    Table table = {0};
    size_t differing = 0;
    VEC_EACH (line, &comparison->lines[kind]) {
        if (line->weight == 0 || (++differing > ROWS_SHOWN && comparison_sections[kind].unit))
            continue;
        const size_t row = table_add_row(&table);
        table_set(&table, row, "", text_cell(line->name));
        for (size_t run = 0; run < runs.count; run++) {
            const char *unit =
                comparison_sections[kind].unit ? comparison_sections[kind].unit : line->name;
            set_figure(&table, kind, short_printf("run %" PRId64, runs.ids[run]).text,
                       figure_text(unit, line->values[run]).text);
            if (run > 0 && kind >= SECTION_METRIC)
                set_figure(&table, kind,
                           short_printf("%" PRId64 " vs %" PRId64, runs.ids[run], runs.ids[0]).text,
                           difference_text(kind, line, run).text);
        }
    }
    if (differing) {
        fprintf(out, "\n%s\n", comparison_sections[kind].title);
        table_print(out, &table, 2, colour);
    }
    if (differing > table.rows.count)
        fprintf(out, "  and %zu smaller differences\n", differing - table.rows.count);
    table_free(&table);
    return differing;
}

// Names the labels that moved most in the direction of the whole.
static void print_labels_behind(FILE *out, const Comparison *comparison, size_t run,
                                int64_t total_delta)
{
    const Line *named[LABELS_NAMED] = {0};
    for (size_t count = 0; count < LABELS_NAMED; count++) {
        double largest = 0.1; // This is a share of the whole difference.
        VEC_EACH (line, &comparison->lines[SECTION_LABEL]) {
            const double share = cell_real(line_delta(line, run)) / (double)total_delta;
            if (share > largest && line != named[0] && line != named[1]) {
                largest = share;
                named[count] = line;
            }
        }
        if (!named[count])
            break;
        fprintf(out, "%s %s (%s)", count ? "," : "  The difference lies in", named[count]->name,
                signed_figure("cycles", line_delta(named[count], run)).text);
    }
    if (named[0])
        fputs(".\n", out);
}

static void print_explanation(FILE *out, const Comparison *comparison, size_t run)
{
    const Verdict *verdict = &comparison->verdicts[run], *baseline = &comparison->verdicts[0];
    const int64_t *ids = comparison->runs.ids;
    double speed = 1;
    VEC_EACH (line, &comparison->lines[SECTION_METRIC])
        if (text_equal(line->name, "time_us"))
            speed = cell_real(line->values[0]) / cell_real(line->values[run]);
    if (speed == 1) {
        fprintf(out, "Run %" PRId64 " takes the same time as run %" PRId64 ".\n", ids[run], ids[0]);
        return;
    }
    fprintf(out, "Run %" PRId64 " is %.3fx %s than run %" PRId64 ": %s.\n", ids[run],
            fmax(speed, 1 / speed), speed > 1 ? "faster" : "slower", ids[0],
            verdict_difference(verdict, baseline).text);
    if (fabs(speed * (double)verdict->cycles / (double)baseline->cycles - 1) > 1e-6)
        fputs("  Their clocks differ, so cycles tell only part of it.\n", out);
    if (verdict->cycles != baseline->cycles && comparison->lines[SECTION_LABEL].count > 2)
        print_labels_behind(out, comparison, run, verdict->cycles - baseline->cycles);
    if (verdict->bound != baseline->bound)
        fprintf(out, "  The bound moves from %s to %s.\n", bound_names[baseline->bound],
                bound_names[verdict->bound]);
}

bool compare_print(FILE *out, Store *store, RunList runs, bool colour, Diag *diag)
{
    Comparison comparison;
    const bool ok = comparison_read(&comparison, store, runs, diag);
    for (size_t run = 1; ok && run < runs.count; run++)
        print_explanation(out, &comparison, run);
    for (SectionKind kind = 0; ok && kind < SECTION_COUNT; kind++)
        print_section(out, &comparison, kind, colour);
    comparison_free(&comparison);
    return ok;
}

bool compare_print_differences(FILE *out, Store *store, RunList runs, bool colour, Diag *diag)
{
    Comparison comparison;
    const bool ok = comparison_read(&comparison, store, runs, diag);
    size_t differing = 0;
    for (SectionKind kind = 0; ok && kind <= SECTION_LABEL; kind++)
        differing += print_section(out, &comparison, kind, colour);
    if (ok && !differing)
        fputs("Every setting, file and metric is identical.\n", out);
    comparison_free(&comparison);
    return ok;
}
