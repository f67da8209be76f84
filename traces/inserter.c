#include "traces/inserter.h"

// SQLite searches its tree anew for each statement, but not for each of a statement's rows. Only a
// long table repays the parsing of a long statement.
enum { BATCH_ROWS = 32, ROWS_BEFORE_BATCHES = 256 };

Inserter inserter_open(Store *store, const char *table, int64_t run_id, Diag *diag)
{
    Inserter inserter = {.store = store, .diag = diag, .run_id = run_id};
    text_printf(&inserter.sql, "INSERT INTO %s (", table);
    return inserter;
}

void insert_cell(Inserter *inserter, const char *column, Cell cell)
{
    if (!inserter->is_prepared)
        text_printf(&inserter->sql, "%s\"%s\"", inserter->cells.count ? ", " : "", column);
    VEC_PUSH(&inserter->cells, cell);
}

void insert_integer(Inserter *inserter, const char *column, int64_t integer)
{
    insert_cell(inserter, column, integer_cell(integer));
}

void insert_text(Inserter *inserter, const char *column, const char *text)
{
    insert_cell(inserter, column, text_cell(text));
}

void insert_index(Inserter *inserter, const char *column, uint32_t index)
{
    insert_cell(inserter, column, index == NO_INDEX ? NULL_CELL : integer_cell(index));
}

static void put_column(void *context, const char *name, Cell cell)
{
    insert_cell(context, name, cell);
}

ColumnSink inserter_sink(Inserter *inserter)
{
    return (ColumnSink){put_column, inserter, inserter->is_prepared};
}

static Query prepare(Inserter *inserter, size_t rows)
{
    Text sql = {0};
    text_printf(&sql, "%s) VALUES ", text_string(&inserter->sql));
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < inserter->column_count; i++)
            text_printf(&sql, "%s", i ? ", ?" : row ? ", (?" : "(?");
        text_printf(&sql, ")");
    }
    text_printf(&sql, " ON CONFLICT DO NOTHING");
    const Query query = query_open(inserter->store, text_string(&sql), NO_CELLS, inserter->diag);
    VEC_FREE(&sql);
    return query;
}

static void add_waiting_rows(Inserter *inserter)
{
    const size_t width = inserter->column_count, count = inserter->waiting.count;
    if (count == BATCH_ROWS * width) {
        if (!inserter->batch.store)
            inserter->batch = prepare(inserter, BATCH_ROWS);
        query_repeat(&inserter->batch, (Cells){inserter->waiting.items, count});
    } else {
        for (size_t first = 0; first < count; first += width)
            query_repeat(&inserter->query, (Cells){inserter->waiting.items + first, width});
    }
    inserter->waiting.count = 0;
}

void inserter_end_row(Inserter *inserter)
{
    if (inserter->run_id)
        insert_integer(inserter, "run_id", inserter->run_id);
    if (!inserter->is_prepared) {
        inserter->column_count = inserter->cells.count;
        inserter->query = prepare(inserter, 1);
        inserter->is_prepared = true;
    }
    bool may_wait = ++inserter->row_count > ROWS_BEFORE_BATCHES;
    VEC_EACH (cell, &inserter->cells) {
        may_wait &= cell->kind != CELL_TEXT && cell->kind != CELL_BLOB; // Those are only borrowed.
        VEC_PUSH(&inserter->waiting, *cell);
    }
    inserter->cells.count = 0;
    if (!may_wait || inserter->waiting.count == BATCH_ROWS * inserter->column_count)
        add_waiting_rows(inserter);
}

bool inserter_close(Inserter *inserter)
{
    if (inserter->waiting.count > 0)
        add_waiting_rows(inserter);
    VEC_FREE(&inserter->sql);
    VEC_FREE(&inserter->cells);
    VEC_FREE(&inserter->waiting);
    const bool ok = !inserter->batch.store || query_close(&inserter->batch);
    return (!inserter->is_prepared || query_close(&inserter->query)) && ok;
}
