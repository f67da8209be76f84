#include "reports/html/data.h"

#include "reports/format/table.h"

void data_begin(const PageData *data, const char *name)
{
    fprintf(data->out, ",\n\"%s\":", name);
}

// Prints item `index` of a list whose bracket is open.
static void put_item(const PageData *data, size_t index, Cell cell)
{
    if (index)
        fputc(',', data->out);
    json_print_cell(data->out, cell);
}

void data_put_table(const PageData *data, const char *name, const Table *table)
{
    data_begin(data, name);
    fputs("{\"columns\":[", data->out);
    for (size_t column = 0; column < table->columns.count; column++)
        put_item(data, column, text_cell(table->columns.items[column]));
    fputs("],\"rows\":[", data->out);
    for (size_t row = 0; row < table->rows.count; row++) {
        fputs(row ? ",[" : "[", data->out);
        for (size_t column = 0; column < table->columns.count; column++)
            put_item(data, column, table_at(table, row, column));
        fputc(']', data->out);
    }
    fputs("]}", data->out);
}

bool data_put_query(const PageData *data, const char *name, const char *sql)
{
    Query query = query_open(data->store, sql, CELLS(data->id), data->diag);
    const size_t column_count = query_column_count(&query);
    data_begin(data, name);
    fputs("{\"columns\":[", data->out);
    for (size_t column = 0; column < column_count; column++)
        put_item(data, column, text_cell(query_column_name(&query, column)));
    fputs("],\"rows\":[", data->out);
    for (bool first = true; query_next(&query); first = false) {
        fputs(first ? "[" : ",[", data->out);
        for (size_t column = 0; column < column_count; column++)
            put_item(data, column, query_cell(&query, column));
        fputc(']', data->out);
    }
    fputs("]}", data->out);
    return query_close(&query);
}
