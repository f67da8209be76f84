#include "traces/inserter.h"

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

static void prepare(Inserter *inserter)
{
    for (size_t i = 0; i < inserter->cells.count; i++)
        text_printf(&inserter->sql, "%s", i ? ", ?" : ") VALUES (?");
    text_printf(&inserter->sql, ") ON CONFLICT DO NOTHING");
    inserter->query =
        query_open(inserter->store, text_string(&inserter->sql), NO_CELLS, inserter->diag);
    inserter->is_prepared = true;
}

void inserter_end_row(Inserter *inserter)
{
    if (inserter->run_id)
        insert_integer(inserter, "run_id", inserter->run_id);
    if (!inserter->is_prepared)
        prepare(inserter);
    query_repeat(&inserter->query, (Cells){inserter->cells.items, inserter->cells.count});
    inserter->cells.count = 0;
}

bool inserter_close(Inserter *inserter)
{
    VEC_FREE(&inserter->sql);
    VEC_FREE(&inserter->cells);
    return !inserter->is_prepared || query_close(&inserter->query);
}
