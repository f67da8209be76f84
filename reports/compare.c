#include "reports/compare.h"

#include "base/map.h"
#include "reports/table.h"
#include "reports/verdict.h"
#include "traces/runs.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_SHOWN = 16, LABELS_NAMED = 3, FIGURE_WIDTH = 13 };

typedef enum {
    SECTION_SETTING,
    SECTION_ORIGIN,
    SECTION_IN_EFFECT,
    SECTION_METRIC,
    SECTION_LABEL,
    SECTION_CAUSE,
    SECTION_LABEL_BUSY,
    SECTION_TENSOR,
    SECTION_COUNT
} SectionKind;

#define LABEL_NAME \
    "CASE label WHEN '' THEN '(unlabelled)' ELSE ifnull(label, '(launch and stitching)') END"

typedef struct {
    const char *name, *title;
    const char *unit; // a column name that tells figure_text how to spell its numbers
    bool keeps_equal; // rows on which all the runs agree
    const char *sql;  // gives names and values for the run ?1
} Section;

static const Section sections[SECTION_COUNT] = {
    [SECTION_SETTING] =
        {"setting", "Settings that differ",
         .sql = "SELECT name, value FROM settings WHERE run_id = ?1 UNION ALL "
                "SELECT name, value FROM runs JOIN chip_figures USING (chip_key) WHERE id = ?1"},
    [SECTION_ORIGIN] =
        {"origin", "Files and builds that differ",
         .sql = "SELECT 'build', version || ' ' || build FROM runs WHERE id = ?1 UNION ALL "
                "SELECT iif(position, name, 'kernel text'), substr(hash, 1, 16) FROM run_sources "
                "WHERE run_id = ?1 UNION ALL "
                "SELECT 'input ' || tensor, substr(hash, 1, 16) FROM inputs WHERE run_id = ?1"},
    [SECTION_IN_EFFECT] = {"in_effect", .title = "Tiles and options in effect that differ"},
    [SECTION_METRIC] = {"metric", "Metrics", .keeps_equal = true},
    [SECTION_LABEL] = {"label", "Cycles of the critical path, by label", "cycles", true,
                       "SELECT " LABEL_NAME
                       ", sum(cycles) FROM critical_path WHERE run_id = ?1 GROUP BY label"},
    [SECTION_CAUSE] = {"cause", "Cycles of the critical path, by cause", .unit = "cycles",
                       .keeps_equal = true},
    [SECTION_LABEL_BUSY] =
        {"label_busy", "Cycles that all cores spent in tasks, by label", "cycles", false,
         "SELECT " LABEL_NAME
         ", cube_task_cycles + vector_task_cycles FROM labels WHERE run_id = ?1"},
    [SECTION_TENSOR] =
        {"tensor_hbm_bytes", "Bytes to and from HBM, by tensor", "hbm_bytes", false,
         "SELECT tensor, hbm_read_bytes + hbm_write_bytes FROM tensors WHERE run_id = ?1"},
};

typedef struct {
    const char *name;
    Cell *values; // one for each run
    double weight;
    size_t place; // before sorting
} Line;

typedef struct {
    RunList runs;
    Verdict *verdicts;
    VEC(Line) lines[SECTION_COUNT];
    Map index;
    Arena arena;
} Comparison;

static bool is_number(Cell cell)
{
    return cell.kind == CELL_INTEGER || cell.kind == CELL_REAL;
}

static void put(Comparison *comparison, SectionKind kind, const char *name, size_t run, Cell value)
{
    Arena *arena = &comparison->arena;
    char *key = mem_printf("%d %s", kind, name);
    uint32_t *index = map_entry(&comparison->index, key, strlen(key));
    free(key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)comparison->lines[kind].count;
        const Line line = {arena_string(arena, name),
                           ARENA_NEW(arena, Cell, comparison->runs.count), .place = *index};
        for (size_t i = 0; sections[kind].unit && i < comparison->runs.count; i++)
            line.values[i] = integer_cell(0);
        VEC_PUSH(&comparison->lines[kind], line);
    }
    comparison->lines[kind].items[*index].values[run] =
        value.kind == CELL_TEXT ? text_cell(arena_string(arena, value.text)) : value;
}

static bool read_in_effect(Comparison *comparison, Store *store, size_t run, Diag *diag)
{
    Query query =
        query_open(store,
                   "SELECT label, ifnull('cube_tile=' || cube_tile || ' ', '') ||"
                   "       ifnull('vec_tile=' || vec_tile || ' ', '') || ifnull(options, '')"
                   " FROM labels WHERE run_id = ? ORDER BY position",
                   CELLS(integer_cell(comparison->runs.ids[run])), diag);
    while (query_next(&query)) {
        const char *label = cell_text(query_cell(&query, 0));
        char *assignments = arena_string(&comparison->arena, cell_text(query_cell(&query, 1)));
        while (assignments) {
            char *value = strsep(&assignments, " ");
            const char *name = strsep(&value, "=");
            if (value)
                put(comparison, SECTION_IN_EFFECT,
                    short_printf("%s%s%s", name, *label ? "." : "", label).text, run,
                    text_cell(value));
        }
    }
    return query_close(&query);
}

static bool read_run(Comparison *comparison, Store *store, size_t run, Diag *diag)
{
    const int64_t id = comparison->runs.ids[run];
    Metrics metrics;
    if (!store_read_metrics(store, id, &metrics, diag))
        return false;
    if (metrics.value[METRIC_CYCLES].kind == CELL_NULL)
        return diag_invalid(
            diag, NO_SITE, "run %" PRId64 " failed its check, so it has no figures to compare", id);
    if (!verdict_read(store, id, &comparison->verdicts[run], diag))
        return false;
    for (Metric metric = METRIC_CYCLES; metric < METRIC_COUNT; metric++)
        put(comparison, SECTION_METRIC, metric_table[metric].name, run, metrics.value[metric]);
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        if (comparison->verdicts[run].spent[spent])
            put(comparison, SECTION_CAUSE, spent_names[spent], run,
                integer_cell(comparison->verdicts[run].spent[spent]));
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        if (!sections[kind].sql)
            continue;
        Query query = query_open(store, sections[kind].sql, CELLS(integer_cell(id)), diag);
        while (query_next(&query))
            put(comparison, kind, cell_text(query_cell(&query, 0)), run, query_cell(&query, 1));
        if (!query_close(&query))
            return false;
    }
    return read_in_effect(comparison, store, run, diag);
}

// 0 if the runs agree. Figures of one unit weigh by their difference, metrics by their ratio, with
// the time ahead of the rest.
static double weigh(const Line *line, SectionKind kind, size_t run_count)
{
    double weight = 0;
    for (size_t run = 1; run < run_count; run++) {
        const Cell a = line->values[0], b = line->values[run];
        const double difference = fabs(cell_real(a) - cell_real(b));
        if (!is_number(a) || !is_number(b))
            weight = fmax(weight, a.kind != b.kind || !text_equal(cell_text(a), cell_text(b)));
        else if (difference > 0)
            weight =
                fmax(weight, sections[kind].unit ? difference
                                                 : difference / fmax(cell_real(a), cell_real(b)));
    }
    const bool is_time = kind == SECTION_METRIC &&
                         (text_equal(line->name, "cycles") || text_equal(line->name, "time_us"));
    return is_time && weight > 0 ? 2 : weight;
}

static int compare_lines(const void *first, const void *second)
{
    const Line *a = first, *b = second;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static bool comparison_read(Comparison *comparison, Store *store, RunList runs, Diag *diag)
{
    *comparison = (Comparison){.runs = runs};
    comparison->verdicts = ARENA_NEW(&comparison->arena, Verdict, runs.count);
    for (size_t run = 0; run < runs.count; run++)
        if (!read_run(comparison, store, run, diag))
            return false;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        VEC_EACH (line, &comparison->lines[kind])
            line->weight = weigh(line, kind, runs.count);
        if (comparison->lines[kind].count)
            qsort(comparison->lines[kind].items, comparison->lines[kind].count, sizeof(Line),
                  compare_lines);
    }
    return true;
}

static void comparison_free(Comparison *comparison)
{
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        VEC_FREE(&comparison->lines[kind]);
    map_free(&comparison->index);
    arena_free(&comparison->arena);
}

static Cell delta_of(const Line *line, size_t run)
{
    const Cell a = line->values[0], b = line->values[run];
    if (!is_number(a) || !is_number(b))
        return NULL_CELL;
    return a.kind == CELL_INTEGER && b.kind == CELL_INTEGER
               ? integer_cell(b.integer - a.integer)
               : real_cell(cell_real(b) - cell_real(a));
}

static Cell change_of(const Line *line, size_t run)
{
    const Cell delta = delta_of(line, run);
    return is_number(delta) ? ratio_cell(cell_real(delta), cell_real(line->values[0])) : NULL_CELL;
}

static void add_csv_row(Table *table, RunList runs, SectionKind kind, const Line *line)
{
    const size_t row = table_add_row(table);
    table_set(table, row, "section", text_cell(sections[kind].name));
    table_set(table, row, "name", text_cell(line->name));
    for (size_t run = 0; run < runs.count; run++) {
        const Cell value = line->values[run];
        table_set(table, row, short_printf("run_%" PRId64, runs.ids[run]).text,
                  kind == SECTION_SETTING && value.kind == CELL_TEXT ? setting_cell(value.text)
                                                                     : value);
    }
    for (size_t run = 1; run < runs.count; run++) {
        table_set(table, row, short_printf("delta_%" PRId64, runs.ids[run]).text,
                  delta_of(line, run));
        table_set(table, row, short_printf("change_%" PRId64, runs.ids[run]).text,
                  change_of(line, run));
    }
}

bool compare_write_csv(Store *store, RunList runs, const char *path, Diag *diag)
{
    Comparison comparison;
    Table table = {0};
    bool ok = comparison_read(&comparison, store, runs, diag);
    for (SectionKind kind = 0; ok && kind < SECTION_COUNT; kind++)
        VEC_EACH (line, &comparison.lines[kind])
            if (line->weight > 0 || sections[kind].keeps_equal)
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

// A difference in the section's unit where it has one, and otherwise as a share.
static ShortText difference_text(SectionKind kind, const Line *line, size_t run)
{
    const Cell delta = delta_of(line, run), change = change_of(line, run);
    if (cell_real(delta) == 0)
        return (ShortText){""};
    if (sections[kind].unit)
        return signed_figure(sections[kind].unit, delta);
    return is_number(change) ? change_text(change.real) : (ShortText){""};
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
        if (line->weight == 0 || (++differing > ROWS_SHOWN && sections[kind].unit))
            continue;
        const size_t row = table_add_row(&table);
        table_set(&table, row, "", text_cell(line->name));
        for (size_t run = 0; run < runs.count; run++) {
            const char *unit = sections[kind].unit ? sections[kind].unit : line->name;
            set_figure(&table, kind, short_printf("run %" PRId64, runs.ids[run]).text,
                       figure_text(unit, line->values[run]).text);
            if (run > 0 && kind >= SECTION_METRIC)
                set_figure(&table, kind,
                           short_printf("%" PRId64 " vs %" PRId64, runs.ids[run], runs.ids[0]).text,
                           difference_text(kind, line, run).text);
        }
    }
    if (differing) {
        fprintf(out, "\n%s\n", sections[kind].title);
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
        double largest = 0.1; // as a share of the whole difference
        VEC_EACH (line, &comparison->lines[SECTION_LABEL]) {
            const double share = cell_real(delta_of(line, run)) / (double)total_delta;
            if (share > largest && line != named[0] && line != named[1]) {
                largest = share;
                named[count] = line;
            }
        }
        if (!named[count])
            break;
        fprintf(out, "%s %s (%s)", count ? "," : "  The difference lies in", named[count]->name,
                signed_figure("cycles", delta_of(named[count], run)).text);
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
