// What the page of a sweep, a tune or a validation draws.
#include "base/map.h"
#include "reports/compare/profile.h"
#include "reports/compare/standings.h"
#include "reports/compare/validation.h"
#include "reports/html/command.h"
#include "reports/verdict/verdict.h"
#include "traces/profiles.h"
#include "traces/runs.h"
#include "traces/sweeps.h"

enum { MAX_PAGE_ROWS = 10000 };

// The totals cover all its rows, also those that the page leaves out.
static const char sweep_sql[] =
    "WITH times AS (SELECT time_us FROM sweep_rows JOIN metrics USING (run_id)"
    " WHERE sweep_id = ?1 AND status = 'ok')"
    " SELECT row_count, count(position) AS finished, (SELECT count(*) FROM times) AS ok,"
    " (SELECT max(time_us) FROM times) AS slowest_us,"
    " (SELECT avg(time_us) FROM (SELECT time_us FROM times ORDER BY 1"
    "  LIMIT (SELECT 2 - count(*) % 2 FROM times) OFFSET (SELECT (count(*) - 1) / 2 FROM times)))"
    " AS median_us FROM sweeps LEFT JOIN sweep_rows ON sweep_id = id WHERE id = ?1";

// Selects the fastest ?2, in input order.
static const char positions_sql[] =
    "SELECT position FROM (SELECT position FROM sweep_rows LEFT JOIN metrics USING (run_id)"
    " WHERE sweep_id = ?1 ORDER BY time_us NULLS LAST, position LIMIT ?2) ORDER BY position";

static bool read_rows(const PageData *data, int64_t limit, Table *rows)
{
    Query positions =
        query_open(data->store, positions_sql, CELLS(data->id, integer_cell(limit)), data->diag);
    bool ok = true;
    while (ok && query_next(&positions))
        ok = store_read_sweep_row(data->store, data->id.integer,
                                  cell_integer(query_cell(&positions, 0)), rows, data->diag);
    return query_close(&positions) && ok;
}

// Maps each run's id to the number of its problem.
static bool number_problems(const PageData *data, Map *problems)
{
    Query query = standings_open(data->store, data->id.integer, WHOLE_SWEEP, -1, data->diag);
    while (query_next(&query)) {
        const int64_t run_id = cell_integer(query_cell(&query, STANDING_RUN_ID));
        *map_entry(problems, &run_id, sizeof run_id) =
            (uint32_t)cell_integer(query_cell(&query, STANDING_PROBLEM));
    }
    return query_close(&query);
}

// What is worked out for each run gets a table of its own, since a kernel may have a parameter of
// any name.
static bool put_bounds(const PageData *data, const Table *rows)
{
    Table bounds = {0};
    Map problems = {0};
    bool ok = number_problems(data, &problems);
    for (size_t row = 0; ok && row < rows->rows.count; row++) {
        if (table_field(rows, row, "cycles").kind == CELL_NULL)
            continue;
        const Cell run_id = table_field(rows, row, "run_id");
        Verdict verdict;
        const uint32_t problem = map_get(&problems, &run_id.integer, sizeof run_id.integer);
        Text command = {0};
        const bool from_store = names_stored_run(cell_text(table_get(rows, row, "kernel")));
        ok = verdict_read(data->store, cell_integer(run_id), &verdict, data->diag) &&
             command_append_run(&command, data, cell_integer(run_id), from_store, "");
        const size_t added = table_add_row(&bounds);
        table_set(&bounds, added, "run_id", run_id);
        table_set(&bounds, added, "bound", text_cell(bound_names[verdict.bound]));
        table_set(&bounds, added, "reason", text_cell(verdict.reason.text));
        table_set(&bounds, added, "problem", integer_cell(problem));
        table_set(&bounds, added, "command", text_cell(text_string(&command)));
        VEC_FREE(&command);
    }
    data_put_table(data, "bounds", &bounds);
    table_free(&bounds);
    map_free(&problems);
    return ok;
}

static void put_setting_names(const PageData *data, const Table *rows)
{
    Table names = {0};
    VEC_EACH (name, &rows->columns)
        if (column_role(*name) == COLUMN_SETTING)
            table_set(&names, table_add_row(&names), "name", text_cell(*name));
    data_put_table(data, "settings", &names);
    table_free(&names);
}

static void put_validation(const PageData *data, const Table *rows)
{
    Table sets = {0}, pairs = {0}, totals = {0};
    validation_by_set(rows, &sets);
    const PairCounts counts = validation_pairs(rows, &pairs);
    table_add_row(&totals);
    table_set(&totals, 0, "all", integer_cell((int64_t)counts.all));
    table_set(&totals, 0, "right", integer_cell((int64_t)counts.right));
    data_put_table(data, "pair_counts", &totals);
    data_put_table(data, "sets", &sets);
    data_put_table(data, "pairs", &pairs);
    table_free(&sets);
    table_free(&pairs);
    table_free(&totals);
}

static bool put_profile(const PageData *data)
{
    return data_put_query(data, "profile", profile_totals_sql) &&
           data_put_query(data, "types", profile_types_sql) &&
           data_put_query(data, "skipped", profile_skipped_sql) &&
           data_put_query(data, "gains", profile_gains_sql) &&
           data_put_query(data, "profile_operators", profile_operators_sql);
}

static bool put_rows(const PageData *data)
{
    SweepKind kind = SWEEP_KIND_SWEEP;
    Table rows = {0};
    // A validation's errors are of all its rows or they mislead.
    const bool ok =
        store_sweep_kind(data->store, data->id.integer, &kind, data->diag) &&
        read_rows(data, kind == SWEEP_KIND_VALIDATE ? INT64_MAX : MAX_PAGE_ROWS, &rows) &&
        data_put_query(data, "sweep", sweep_sql) && put_bounds(data, &rows);
    if (ok) {
        data_put_table(data, "rows", &rows);
        put_setting_names(data, &rows);
        if (kind == SWEEP_KIND_VALIDATE)
            put_validation(data, &rows);
    }
    table_free(&rows);
    return ok;
}

bool data_put_sweep(const PageData *data)
{
    bool is_profile = false;
    return store_is_profile(data->store, data->id.integer, &is_profile, data->diag) &&
           (is_profile ? put_profile(data) : put_rows(data));
}
