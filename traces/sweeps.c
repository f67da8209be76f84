#include "traces/sweeps.h"

#include "traces/runs.h"

#include <inttypes.h>
#include <math.h>

const char *const sweep_kind_names[SWEEP_KIND_COUNT] = {
    [SWEEP_KIND_SWEEP] = "sweep", [SWEEP_KIND_TUNE] = "tune", [SWEEP_KIND_VALIDATE] = "validate"};

const char *status_name(Status status)
{
    static const char *const names[] = {
        [STATUS_OK] = "ok", [STATUS_FAULT] = "fault", [STATUS_INVALID] = "illegal"};
    return names[status];
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && !text_equal(name, *names))
        names++;
    return *names;
}

const char *const carried_columns[] = {"id", "layer", "set", "group", "source", "note", NULL};
const char *const outcome_columns[] = {"status", "error", "simulated_us", "relative_error", NULL};

ColumnRole column_role(const char *name)
{
    if (is_among(name, carried_columns))
        return COLUMN_NAME;
    if (is_among(name, outcome_columns) || metric_find(name) != METRIC_COUNT ||
        text_equal(name, AUTO_TIME_COLUMN))
        return COLUMN_RESULT;
    return text_after(name, "measured_") ? COLUMN_MEASURED : COLUMN_SETTING;
}

bool column_yields(const char *name)
{
    return text_equal(name, AUTO_TIME_COLUMN) || metric_yields(metric_find(name));
}

bool column_is_text(const char *name)
{
    static const char *const settings[] = {"kernel", "case", "chip", "inputs", NULL};
    const ColumnRole role = column_role(name);
    return role == COLUMN_NAME || (role == COLUMN_RESULT && !text_equal(name, AUTO_TIME_COLUMN)) ||
           is_among(name, settings) || text_after(name, "cube_tile") ||
           text_after(name, "vec_tile");
}

bool store_add_sweep(Store *store, const SweepRecord *sweep, int64_t *sweep_id, Diag *diag)
{
    if (!store_begin(store, diag))
        return false;
    const bool ok =
        store_execute(store,
                      "INSERT INTO sweeps (key, kind, command, row_count) VALUES (?1, ?2, ?3, ?4) "
                      "ON CONFLICT (key) DO UPDATE SET row_count = ?4",
                      CELLS(text_cell(sweep->key), text_cell(sweep_kind_names[sweep->kind]),
                            text_cell(sweep->command), integer_cell(sweep->row_count)),
                      diag) &&
        store_integer(store, "SELECT id FROM sweeps WHERE key = ?1", CELLS(text_cell(sweep->key)),
                      sweep_id, diag);
    return store_end(store, ok, diag);
}

static bool add_cells(Store *store, Cell sweep, Cell position, const Settings *cells, Diag *diag)
{
    Query insert = query_open(
        store, "INSERT OR REPLACE INTO sweep_cells VALUES (?1, ?2, ?3, ?4, ?5)", NO_CELLS, diag);
    VEC_EACH (cell, &cells->list)
        query_repeat(&insert, CELLS(sweep, position, integer_cell(cell - cells->list.items),
                                    text_cell(cell->name), text_cell(cell->text)));
    return query_close(&insert);
}

bool store_add_sweep_row(Store *store, int64_t sweep_id, const SweepRowRecord *row, Diag *diag)
{
    if (!store_begin(store, diag))
        return false;
    const Cell sweep = integer_cell(sweep_id), position = integer_cell(row->position);
    const bool ok =
        store_execute(store,
                      "INSERT OR REPLACE INTO sweep_rows VALUES (?1, ?2, ?3, ?4, nullif(?5, 0))",
                      CELLS(sweep, position, text_cell(row->status), text_cell(row->error),
                            integer_cell(row->run_id)),
                      diag) &&
        add_cells(store, sweep, position, row->cells, diag);
    return store_end(store, ok, diag);
}

bool store_find_sweep(Store *store, const char *typed, int64_t *sweep_id, Diag *diag)
{
    int64_t latest = 0, wanted = 0;
    if (!store_integer(store, "SELECT max(id) FROM sweeps", NO_CELLS, &latest, diag))
        return false;
    if (!latest)
        return diag_invalid(diag, (Site){store_path(store), 0},
                            "the store holds no sweep; make one with sweep, tune or validate");
    *sweep_id = typed ? 0 : latest;
    if (typed && parse_integer(typed, &wanted) &&
        !store_integer(store, "SELECT id FROM sweeps WHERE id = ?1", CELLS(integer_cell(wanted)),
                       sweep_id, diag))
        return false;
    return *sweep_id || diag_invalid(diag, (Site){store_path(store), 0},
                                     "there is no sweep '%s'; the latest is %" PRId64
                                     ", and `cubesim list sweeps` shows them all",
                                     typed, latest);
}

bool store_sweep_kind(Store *store, int64_t sweep_id, SweepKind *kind, Diag *diag)
{
    *kind = SWEEP_KIND_SWEEP;
    Query query = query_open(store, "SELECT kind FROM sweeps WHERE id = ?1",
                             CELLS(integer_cell(sweep_id)), diag);
    while (query_next(&query))
        for (SweepKind known = 0; known < SWEEP_KIND_COUNT; known++)
            if (text_equal(cell_text(query_cell(&query, 0)), sweep_kind_names[known]))
                *kind = known;
    return query_close(&query);
}

// Numbers get number cells, so that 4096.0 comes out as 4096, and -1 needs no formula guard.
static Cell typed_cell(const char *name, const char *text)
{
    int64_t integer = 0;
    double real = 0;
    const bool padded = text[0] == '0' && text[1] >= '0' && text[1] <= '9';
    if (!*text || padded || column_is_text(name) || !parse_real(text, &real) || !isfinite(real))
        return text_cell(*text ? text : NULL);
    return parse_integer(text, &integer) ? integer_cell(integer) : real_cell(real);
}

static bool read_cells(Store *store, Cells place, Table *table, size_t row, Diag *diag)
{
    Query query = query_open(store,
                             "SELECT name, value FROM sweep_cells "
                             "WHERE sweep_id = ?1 AND position = ?2 ORDER BY ordinal",
                             place, diag);
    while (query_next(&query)) {
        const char *name = cell_text(query_cell(&query, 0));
        table_set(table, row, name, typed_cell(name, cell_text(query_cell(&query, 1))));
    }
    return query_close(&query);
}

static bool read_outcome(Store *store, Cells place, Table *table, size_t row, Metrics *metrics,
                         Diag *diag)
{
    int64_t run_id = 0;
    Query query = query_open(
        store, "SELECT status, error, run_id FROM sweep_rows WHERE sweep_id = ?1 AND position = ?2",
        place, diag);
    while (query_next(&query)) {
        table_set(table, row, "status", query_cell(&query, 0));
        table_set(table, row, "error", query_cell(&query, 1));
        run_id = cell_integer(query_cell(&query, 2));
    }
    Settings settings = {0};
    const bool ok =
        query_close(&query) &&
        (!run_id || (store_read_metrics(store, run_id, metrics, diag) &&
                     store_read_settings(store, run_id, SETTINGS_RESOLVED, &settings, diag)));
    for (Metric metric = 0; ok && metric < METRIC_COUNT; metric++) {
        const char *name = metric_table[metric].name;
        const bool yields = metric_yields(metric) && (!run_id || settings_find(&settings, name));
        table_set(table, row, name, yields ? table_get(table, row, name) : metrics->value[metric]);
    }
    settings_free(&settings);
    return ok;
}

Metric measured_over_metric(const char *text)
{
    static const char *const tasks[] = {"", "task", "task?", NULL};
    static const char *const spans[] = {"span", "span?", NULL};
    return is_among(text, tasks)   ? METRIC_TIME_US
           : is_among(text, spans) ? METRIC_SPAN_US
                                   : METRIC_COUNT;
}

static void add_validation(Table *table, size_t row, const Metrics *metrics)
{
    const bool is_span =
        measured_over_metric(cell_text(table_get(table, row, "measured_over"))) == METRIC_SPAN_US;
    const Cell simulated = metrics->value[is_span ? METRIC_SPAN_US : METRIC_TIME_US];
    const double measured_us = cell_real(table_get(table, row, "measured_us"));
    table_set(table, row, "simulated_us", simulated);
    table_set(table, row, "relative_error",
              simulated.kind == CELL_NULL
                  ? NULL_CELL
                  : ratio_cell(cell_real(simulated) - measured_us, measured_us));
}

bool store_read_sweep_row(Store *store, int64_t sweep_id, int64_t position, Table *table,
                          Diag *diag)
{
    const size_t row = table_add_row(table);
    const Cells place = CELLS(integer_cell(sweep_id), integer_cell(position));
    SweepKind kind = SWEEP_KIND_SWEEP;
    Metrics metrics = {0};
    if (!store_sweep_kind(store, sweep_id, &kind, diag) ||
        !read_cells(store, place, table, row, diag) ||
        !read_outcome(store, place, table, row, &metrics, diag))
        return false;
    if (kind == SWEEP_KIND_VALIDATE)
        add_validation(table, row, &metrics);
    return true;
}

Query store_sweep_positions(Store *store, int64_t sweep_id, Shard shard, Diag *diag)
{
    return query_open(
        store,
        "SELECT position FROM sweep_rows WHERE sweep_id = ?1 AND position % ?3 = ?2 ORDER BY "
        "position",
        CELLS(integer_cell(sweep_id), integer_cell(shard.index), integer_cell(shard.count)), diag);
}

bool store_read_sweep(Store *store, int64_t sweep_id, Table *table, Diag *diag)
{
    Query positions = store_sweep_positions(store, sweep_id, WHOLE_SWEEP, diag);
    bool ok = true;
    while (ok && query_next(&positions))
        ok = store_read_sweep_row(store, sweep_id, cell_integer(query_cell(&positions, 0)), table,
                                  diag);
    return query_close(&positions) && ok;
}

bool store_list_sweeps(Store *store, Table *table, Diag *diag)
{
    return store_table(
        store,
        "SELECT id AS sweep_id, kind, created_at, row_count AS rows, count(position) AS finished,"
        "       count(*) FILTER (WHERE status = 'ok') AS ok, command "
        "FROM sweeps LEFT JOIN sweep_rows ON sweep_id = id "
        "GROUP BY id ORDER BY id",
        NO_CELLS, table, diag);
}
