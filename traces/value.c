#include "traces/value.h"

#include <inttypes.h>

// Cells past `count` are null.
struct TableRow {
    Value *items;
    size_t count, capacity;
};

int64_t value_integer(Value value)
{
    return value.kind == VALUE_INTEGER ? value.integer : (int64_t)value_real(value);
}

double value_real(Value value)
{
    if (value.kind == VALUE_INTEGER)
        return (double)value.integer;
    return value.kind == VALUE_REAL ? value.real : 0;
}

const char *value_text(Value value)
{
    return value.kind == VALUE_TEXT ? value.text : "";
}

void value_print(Text *text, Value value)
{
    if (value.kind == VALUE_INTEGER)
        text_printf(text, "%" PRId64, value.integer);
    else if (value.kind == VALUE_REAL)
        text_printf(text, "%s", real_text(value.real).text);
    else if (value.kind == VALUE_TEXT)
        text_append(text, value.text, value.size_bytes);
}

// The column count if there is none.
static size_t find_column(const Table *table, const char *name)
{
    size_t column = 0;
    while (column < table->columns.count && !text_equal(table->columns.items[column], name))
        column++;
    return column;
}

size_t table_column(Table *table, const char *name)
{
    const size_t column = find_column(table, name);
    if (column == table->columns.count)
        VEC_PUSH(&table->columns, arena_string(&table->arena, name));
    return column;
}

size_t table_add_row(Table *table)
{
    VEC_PUSH(&table->rows, (struct TableRow){0});
    return table->rows.count - 1;
}

void table_set(Table *table, size_t row, const char *column, Value value)
{
    const size_t index = table_column(table, column);
    if (value.kind == VALUE_TEXT || value.kind == VALUE_BLOB) {
        char *copy = arena_alloc(&table->arena, value.size_bytes + 1, 1);
        value.text = memcpy(copy, value.text, value.size_bytes);
    }
    struct TableRow *cells = &table->rows.items[row];
    VEC_RESERVE(cells, table->columns.count);
    while (cells->count <= index)
        VEC_PUSH(cells, NULL_VALUE);
    cells->items[index] = value;
}

Value table_at(const Table *table, size_t row, size_t column)
{
    if (row >= table->rows.count || column >= table->rows.items[row].count)
        return NULL_VALUE;
    return table->rows.items[row].items[column];
}

Value table_get(const Table *table, size_t row, const char *column)
{
    return table_at(table, row, find_column(table, column));
}

void table_free(Table *table)
{
    VEC_EACH (row, &table->rows)
        VEC_FREE(row);
    VEC_FREE(&table->rows);
    VEC_FREE(&table->columns);
    arena_free(&table->arena);
}
