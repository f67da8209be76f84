#include "traces/cell.h"

#include <assert.h>
#include <inttypes.h>

// Cells past `count` are null.
struct TableRow {
    Cell *items;
    size_t count, capacity;
};

int64_t cell_integer(Cell cell)
{
    return cell.kind == CELL_INTEGER ? cell.integer : (int64_t)cell_real(cell);
}

double cell_real(Cell cell)
{
    if (cell.kind == CELL_INTEGER)
        return (double)cell.integer;
    return cell.kind == CELL_REAL ? cell.real : 0;
}

const char *cell_text(Cell cell)
{
    return cell.kind == CELL_TEXT ? cell.text : "";
}

void cell_print(Text *text, Cell cell)
{
    if (cell.kind == CELL_INTEGER)
        text_printf(text, "%" PRId64, cell.integer);
    else if (cell.kind == CELL_REAL)
        text_printf(text, "%s", real_text(cell.real).text);
    else if (cell.kind == CELL_TEXT)
        text_append(text, cell.text, cell.size_bytes);
}

// Returns the number of columns if there is none of that name.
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

void table_set(Table *table, size_t row, const char *column, Cell cell)
{
    const size_t index = table_column(table, column);
    if (cell.kind == CELL_TEXT || cell.kind == CELL_BLOB) {
        char *copy = arena_alloc(&table->arena, cell.size_bytes + 1, 1);
        cell.text = memcpy(copy, cell.text, cell.size_bytes);
    }
    struct TableRow *cells = &table->rows.items[row];
    VEC_RESERVE(cells, table->columns.count);
    while (cells->count <= index)
        VEC_PUSH(cells, NULL_CELL);
    cells->items[index] = cell;
}

Cell table_at(const Table *table, size_t row, size_t column)
{
    if (row >= table->rows.count || column >= table->rows.items[row].count)
        return NULL_CELL;
    return table->rows.items[row].items[column];
}

Cell table_get(const Table *table, size_t row, const char *column)
{
    return table_at(table, row, find_column(table, column));
}

Cell table_field(const Table *table, size_t row, const char *column)
{
    const size_t found = find_column(table, column);
    assert(found < table->columns.count);
    return table_at(table, row, found);
}

void table_free(Table *table)
{
    VEC_EACH (row, &table->rows)
        VEC_FREE(row);
    VEC_FREE(&table->rows);
    VEC_FREE(&table->columns);
    arena_free(&table->arena);
}
