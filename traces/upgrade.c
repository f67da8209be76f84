// An old store is compared with a model, an empty store in memory, and gains what it lacks.
#include "traces/upgrade.h"

#include "traces/connection.h"
#include "traces/record.h"
#include "traces/schema.h"

static ShortText layout_hash(void)
{
    Text sql = {0};
    schema_layout_sql(&sql);
    const ShortText hash = content_hash(sql.items, sql.count);
    VEC_FREE(&sql);
    return hash;
}

bool store_is_current(Store *store, int64_t version, bool *is_current, Diag *diag)
{
    int64_t matches = 0;
    const bool ok = version != STORE_VERSION ||
                    store_integer(store, "SELECT count(*) FROM store_layout WHERE hash = ?",
                                  CELLS(text_cell(layout_hash().text)), &matches, diag);
    *is_current = matches > 0;
    return ok;
}

// Runs `sql` and frees it.
static bool run_and_free(Store *store, char *sql, Diag *diag)
{
    const bool ok = store_script(store, sql, diag);
    free(sql);
    return ok;
}

static bool lay_out(Store *store, Diag *diag)
{
    Text sql = {0};
    schema_layout_sql(&sql);
    return run_and_free(store, sql.items, diag);
}

static bool has_name(const Table *names, const char *name)
{
    for (size_t row = 0; row < names->rows.count; row++)
        if (text_equal_any_case(cell_text(table_at(names, row, 0)), name))
            return true;
    return false;
}

static bool add_missing_columns(Store *store, Store *model, const char *table, Diag *diag)
{
    static const char columns_sql[] =
        "SELECT name, type || coalesce(' DEFAULT ' || dflt_value, '') FROM pragma_table_info(?)";
    Table present = {0};
    bool ok = store_table(store, columns_sql, CELLS(text_cell(table)), &present, diag);
    Query wanted = query_open(model, columns_sql, CELLS(text_cell(table)), diag);
    while (ok && query_next(&wanted)) {
        const char *name = cell_text(query_cell(&wanted, 0));
        if (!has_name(&present, name))
            ok = run_and_free(store,
                              mem_printf("ALTER TABLE [%s] ADD COLUMN [%s] %s", table, name,
                                         cell_text(query_cell(&wanted, 1))),
                              diag);
    }
    table_free(&present);
    return query_close(&wanted) && ok;
}

// Describes tables, views and indexes. A table's `identity` includes its primary key, which tells
// ours from a user's table of the same name.
#define OBJECTS_SQL                                                                        \
    "SELECT type, name, sql, type || coalesce((SELECT group_concat(c.name)"                \
    "  FROM pragma_table_info(o.name) c WHERE o.type = 'table' AND c.pk), '') AS identity" \
    " FROM sqlite_master o"

static const char *field(const Table *objects, size_t row, const char *column)
{
    return cell_text(table_get(objects, row, column));
}

// `found` holds the store's object of the same name, if it has one.
static bool match_object(Store *store, Store *model, const Table *wanted, size_t row,
                         const Table *found, Diag *diag)
{
    const char *type = field(wanted, row, "type"), *name = field(wanted, row, "name"),
               *sql = field(wanted, row, "sql");
    if (found->rows.count == 0)
        return store_script(store, sql, diag);
    if (!text_equal(field(found, 0, "identity"), field(wanted, row, "identity")))
        return diag_invalid(diag, (Site){store_path(store), 0},
                            "this store has a %s '%s' that cubesim did not make, and this version "
                            "needs the name; rename it with an SQLite client. Nothing was changed",
                            field(found, 0, "type"), name);
    if (text_equal(field(found, 0, "sql"), sql))
        return true;
    return text_equal(type, "table")
               ? add_missing_columns(store, model, name, diag)
               : run_and_free(store, mem_printf("DROP %s [%s]; %s", type, name, sql), diag);
}

static bool match_model(Store *store, Diag *diag)
{
    Store *model = store_new(store->path);
    Table wanted = {0};
    bool ok = (sqlite3_open(":memory:", &model->db) == SQLITE_OK || store_fail(model, diag)) &&
              lay_out(model, diag) &&
              store_table(model, OBJECTS_SQL " WHERE sql IS NOT NULL", NO_CELLS, &wanted, diag);
    for (size_t row = 0; ok && row < wanted.rows.count; row++) {
        Table found = {0};
        ok = store_table(store, OBJECTS_SQL " WHERE name = ? COLLATE NOCASE",
                         CELLS(table_get(&wanted, row, "name")), &found, diag) &&
             match_object(store, model, &wanted, row, &found, diag);
        table_free(&found);
    }
    table_free(&wanted);
    store_close(model);
    return ok;
}

static bool move_data(Store *store, int64_t version, Diag *diag)
{
    for (int64_t next = version + 1; next <= STORE_VERSION; next++)
        if (!store_script(store, schema_upgrade_sql(next), diag))
            return false;
    return true;
}

static bool mark_current(Store *store, Diag *diag)
{
    return run_and_free(
        store,
        mem_printf("DELETE FROM store_layout; INSERT INTO store_layout VALUES ('%s');"
                   "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   layout_hash().text, STORE_APPLICATION_ID, STORE_VERSION),
        diag);
}

bool store_upgrade(Store *store, int64_t version, Diag *diag)
{
    bool is_current = false;
    if (!store_is_current(store, version, &is_current, diag) || is_current)
        return is_current;
    const bool ok = version == 0 ? lay_out(store, diag)
                                 : match_model(store, diag) && move_data(store, version, diag);
    return ok && mark_current(store, diag);
}
