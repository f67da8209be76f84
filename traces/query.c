// Statements: binding cells to them, and reading their answers.
#include "traces/connection.h"
#include "traces/store.h"

static int bind_value(sqlite3_stmt *statement, int index, Cell cell,
                      sqlite3_destructor_type lifetime)
{
    switch (cell.kind) {
    case CELL_INTEGER:
        return sqlite3_bind_int64(statement, index, cell.integer);
    case CELL_REAL:
        return sqlite3_bind_double(statement, index, cell.real);
    case CELL_TEXT:
        return sqlite3_bind_text64(statement, index, cell.text, cell.size_bytes, lifetime,
                                   SQLITE_UTF8);
    case CELL_BLOB:
        return sqlite3_bind_blob64(statement, index, cell.text, cell.size_bytes, lifetime);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static bool query_fail(Query *query)
{
    query->failed = true;
    return store_fail(query->store, query->diag);
}

static void query_bind(Query *query, Cells cells, sqlite3_destructor_type lifetime)
{
    for (size_t i = 0; i < cells.count && !query->failed; i++)
        if (bind_value(query->statement, (int)i + 1, cells.items[i], lifetime) != SQLITE_OK)
            query_fail(query);
}

enum { MAX_KEPT_STATEMENTS = 256 };

// Most of a single run's SQL comes only once, so the first use of any merely reserves its place.
static bool prepare(Query *query, const char *sql)
{
    Store *store = query->store;
    query->place = map_get(&store->statement_index, sql, strlen(sql));
    if (query->place != NO_INDEX) {
        query->statement = store->statements.items[query->place];
        store->statements.items[query->place] = NULL;
    } else if (store->statements.count < MAX_KEPT_STATEMENTS) {
        *map_entry(&store->statement_index, sql, strlen(sql)) = (uint32_t)store->statements.count;
        VEC_PUSH(&store->statements, NULL);
    }
    return query->statement ||
           sqlite3_prepare_v2(store->db, sql, -1, &query->statement, NULL) == SQLITE_OK;
}

Query query_open(Store *store, const char *sql, Cells cells, Diag *diag)
{
    Query query = {.store = store, .place = NO_INDEX, .diag = diag};
    sqlite3_mutex_enter(store->lock);
    // Some errors end a transaction by themselves; what follows must not be stored without it.
    if (store->depth > 0 && sqlite3_get_autocommit(store->db))
        query.failed = true;
    else if (!prepare(&query, sql))
        query_fail(&query);
    query_bind(&query, cells, SQLITE_TRANSIENT);
    return query;
}

bool query_next(Query *query)
{
    if (query->failed)
        return false;
    const int code = sqlite3_step(query->statement);
    return code == SQLITE_ROW || (code != SQLITE_DONE && query_fail(query));
}

bool query_repeat(Query *query, Cells cells)
{
    sqlite3_reset(query->statement);
    query_bind(query, cells, SQLITE_STATIC);
    while (query_next(query))
        ;
    return !query->failed;
}

bool query_close(Query *query)
{
    sqlite3_stmt **statements = query->store->statements.items;
    if (query->statement && query->place != NO_INDEX && !statements[query->place]) {
        sqlite3_reset(query->statement);
        sqlite3_clear_bindings(query->statement);
        statements[query->place] = query->statement;
    } else {
        sqlite3_finalize(query->statement);
    }
    sqlite3_mutex_leave(query->store->lock);
    return !query->failed;
}

size_t query_column_count(const Query *query)
{
    return (size_t)sqlite3_column_count(query->statement);
}

const char *query_column_name(const Query *query, size_t column)
{
    return sqlite3_column_name(query->statement, (int)column);
}

Cell query_cell(const Query *query, size_t column)
{
    sqlite3_stmt *statement = query->statement;
    const int index = (int)column;
    switch (sqlite3_column_type(statement, index)) {
    case SQLITE_INTEGER:
        return integer_cell(sqlite3_column_int64(statement, index));
    case SQLITE_FLOAT:
        return real_cell(sqlite3_column_double(statement, index));
    case SQLITE_TEXT:
        return text_cell((const char *)sqlite3_column_text(statement, index));
    case SQLITE_BLOB: {
        const void *bytes = sqlite3_column_blob(statement, index);
        return blob_cell(bytes, (size_t)sqlite3_column_bytes(statement, index));
    }
    default:
        return NULL_CELL;
    }
}

bool store_execute(Store *store, const char *sql, Cells cells, Diag *diag)
{
    Query query = query_open(store, sql, NO_CELLS, diag);
    query_repeat(&query, cells);
    return query_close(&query);
}

bool store_insert(Store *store, const char *sql, Cells cells, int64_t *id, Diag *diag)
{
    const bool ok = store_execute(store, sql, cells, diag);
    *id = ok ? sqlite3_last_insert_rowid(store->db) : 0;
    return ok;
}

bool store_table(Store *store, const char *sql, Cells cells, Table *table, Diag *diag)
{
    Query query = query_open(store, sql, cells, diag);
    const size_t column_count = query_column_count(&query);
    for (size_t column = 0; column < column_count; column++)
        table_column(table, query_column_name(&query, column));
    while (query_next(&query)) {
        const size_t row = table_add_row(table);
        for (size_t column = 0; column < column_count; column++)
            table_set(table, row, query_column_name(&query, column), query_cell(&query, column));
    }
    return query_close(&query);
}

bool store_integer(Store *store, const char *sql, Cells cells, int64_t *integer, Diag *diag)
{
    Query query = query_open(store, sql, cells, diag);
    *integer = query_next(&query) ? cell_integer(query_cell(&query, 0)) : 0;
    return query_close(&query);
}
