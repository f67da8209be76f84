#include "traces/runs.h"

#include <inttypes.h>

bool names_stored_run(const char *kernel)
{
    return text_after(kernel, STORED_RUN_PREFIX) && !strpbrk(kernel, "./");
}

bool store_find_run(Store *store, const char *typed, int64_t *run_id, Diag *diag)
{
    if (typed && names_stored_run(typed))
        typed = text_after(typed, STORED_RUN_PREFIX);
    const Site site = {store_path(store), 0};
    int64_t latest = 0;
    int64_t wanted = 0;
    if (!store_integer(store, "SELECT max(id) FROM runs", NO_CELLS, &latest, diag))
        return false;
    if (latest == 0)
        return diag_invalid(diag, site, "the store holds no runs");
    if (typed && !parse_integer(typed, &wanted))
        return diag_invalid(diag, NO_SITE, "'%s' is not a run id; `cubesim list runs` gives them",
                            typed);
    if (!store_integer(store, "SELECT id FROM runs WHERE id = ?",
                       CELLS(integer_cell(typed ? wanted : latest)), run_id, diag))
        return false;
    return *run_id != 0 ||
           diag_invalid(diag, site,
                        "there is no run %s; the latest is %" PRId64 ". See `cubesim list runs`",
                        typed, latest);
}

bool store_find_key(Store *store, const char *key, Scrutiny least, int64_t *run_id, Diag *diag)
{
    return store_integer(
        store,
        "SELECT max(id) FROM runs WHERE key = ?1 AND status = 'ok' AND has_values >= ?2"
        " AND (NOT ?3 OR EXISTS (SELECT * FROM checks WHERE run_id = id AND golden IS NULL))",
        CELLS(text_cell(key), integer_cell(least.has_values), integer_cell(least.is_checked)),
        run_id, diag);
}

bool store_read_metrics(Store *store, int64_t run_id, Metrics *metrics, Diag *diag)
{
    *metrics = (Metrics){0};
    Query query = query_open(store, "SELECT * FROM metrics WHERE run_id = ?",
                             CELLS(integer_cell(run_id)), diag);
    const size_t column_count = query_next(&query) ? query_column_count(&query) : 0;
    for (size_t column = 0; column < column_count; column++) {
        const Metric metric = metric_find(query_column_name(&query, column));
        const Cell value = query_cell(&query, column);
        if (metric == METRIC_CHECK && value.kind == CELL_TEXT)
            metrics->value[metric] = text_cell(text_equal(value.text, "pass") ? "pass" : "fail");
        else if (metric != METRIC_COUNT && value.kind <= CELL_REAL)
            metrics->value[metric] = value;
    }
    return query_close(&query);
}

static bool read_pairs(Store *store, const char *sql, Cells values, Settings *settings, Diag *diag)
{
    Query query = query_open(store, sql, values, diag);
    while (query_next(&query))
        settings_set(settings, cell_text(query_cell(&query, 0)), cell_text(query_cell(&query, 1)),
                     NO_SITE);
    return query_close(&query);
}

bool store_read_chip(Store *store, int64_t run_id, Settings *figures, Diag *diag)
{
    return read_pairs(store,
                      "SELECT name, value FROM runs JOIN chip_figures USING (chip_key)"
                      " WHERE id = ? ORDER BY position",
                      CELLS(integer_cell(run_id)), figures, diag);
}

bool store_read_settings(Store *store, int64_t run_id, SettingScope scope, Settings *settings,
                         Diag *diag)
{
    return read_pairs(store,
                      "SELECT name, value FROM settings WHERE run_id = ?1 AND given >= ?2"
                      " ORDER BY position",
                      CELLS(integer_cell(run_id), integer_cell(scope == SETTINGS_GIVEN)), settings,
                      diag);
}

Cell setting_cell(const char *text)
{
    int64_t integer = 0;
    double real = 0;
    if (parse_integer(text, &integer) && text_equal(text, short_printf("%" PRId64, integer).text))
        return integer_cell(integer);
    if (parse_real(text, &real) && real - real == 0 && text_equal(text, real_text(real).text))
        return real_cell(real);
    return text_cell(text);
}

bool store_read_summary(Store *store, int64_t run_id, Table *table, Diag *diag)
{
    Settings settings = {0};
    Metrics metrics;
    Table outcome = {0};
    const bool ok = store_read_settings(store, run_id, SETTINGS_RESOLVED, &settings, diag) &&
                    store_read_metrics(store, run_id, &metrics, diag) &&
                    store_table(store, "SELECT status, error FROM runs WHERE id = ?",
                                CELLS(integer_cell(run_id)), &outcome, diag);
    if (ok) {
        const size_t row = table_add_row(table);
        VEC_EACH (setting, &settings.list)
            table_set(table, row, setting->name, setting_cell(setting->text));
        table_set(table, row, "status", table_get(&outcome, 0, "status"));
        table_set(table, row, "error", table_get(&outcome, 0, "error"));
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            if (!settings_find(&settings, metric_table[metric].name))
                table_set(table, row, metric_table[metric].name, metrics.value[metric]);
    }
    table_free(&outcome);
    settings_free(&settings);
    return ok;
}
