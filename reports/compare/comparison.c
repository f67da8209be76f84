#include "reports/compare/comparison.h"

#include "traces/runs.h"

#include <inttypes.h>
#include <math.h>

#define LABEL_NAME \
    "CASE label WHEN '' THEN '(unlabelled)' ELSE ifnull(label, '(launch and stitching)') END"

const Section comparison_sections[SECTION_COUNT] = {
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
        for (size_t i = 0; comparison_sections[kind].unit && i < comparison->runs.count; i++)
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
        if (!comparison_sections[kind].sql)
            continue;
        Query query =
            query_open(store, comparison_sections[kind].sql, CELLS(integer_cell(id)), diag);
        while (query_next(&query))
            put(comparison, kind, cell_text(query_cell(&query, 0)), run, query_cell(&query, 1));
        if (!query_close(&query))
            return false;
    }
    return read_in_effect(comparison, store, run, diag);
}

// Returns 0 if the runs agree. Figures of one unit weigh by their difference, metrics by their
// ratio, with the time ahead of the rest.
static double weigh(const Line *line, SectionKind kind, size_t run_count)
{
    // Of a label that one run lacks, the tiles say enough.
    const bool needs_both = kind == SECTION_IN_EFFECT && !strstr(line->name, "_tile");
    double weight = 0;
    for (size_t run = 1; run < run_count; run++) {
        const Cell a = line->values[0], b = line->values[run];
        if (needs_both && a.kind != b.kind)
            continue;
        const double difference = fabs(cell_real(a) - cell_real(b));
        if (!cell_is_number(a) || !cell_is_number(b))
            weight = fmax(weight, a.kind != b.kind || !text_equal(cell_text(a), cell_text(b)));
        else if (difference > 0)
            weight = fmax(weight, comparison_sections[kind].unit
                                      ? difference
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

bool comparison_read(Comparison *comparison, Store *store, RunList runs, Diag *diag)
{
    *comparison = (Comparison){.runs = runs};
    comparison->verdicts = ARENA_NEW(&comparison->arena, Verdict, runs.count);
    for (size_t run = 0; run < runs.count; run++)
        if (!read_run(comparison, store, run, diag))
            return false;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        VEC_EACH (line, &comparison->lines[kind])
            line->weight = weigh(line, kind, runs.count);
        VEC_SORT(&comparison->lines[kind], compare_lines);
    }
    return true;
}

void comparison_free(Comparison *comparison)
{
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        VEC_FREE(&comparison->lines[kind]);
    map_free(&comparison->index);
    arena_free(&comparison->arena);
}

Cell line_delta(const Line *line, size_t run)
{
    const Cell a = line->values[0], b = line->values[run];
    if (!cell_is_number(a) || !cell_is_number(b))
        return NULL_CELL;
    return a.kind == CELL_INTEGER && b.kind == CELL_INTEGER
               ? integer_cell(b.integer - a.integer)
               : real_cell(cell_real(b) - cell_real(a));
}

Cell line_change(const Line *line, size_t run)
{
    const Cell delta = line_delta(line, run);
    return cell_is_number(delta) ? ratio_cell(cell_real(delta), cell_real(line->values[0]))
                                 : NULL_CELL;
}
