// The CSV reader. Every cell of a table that it accepts is written out, and that text is read too.
#include "base/csv/read.h"
#include "base/csv/write.h"
#include "tests/fuzz/harness.h"

static bool is_known(const void *context, const char *name)
{
    (void)context;
    return strlen(name) == 1;
}

static bool is_text(const void *context, const char *name)
{
    (void)context;
    return text_equal_any_case(name, "note");
}

static void put_row(CsvWriter *writer, const CsvRow *row, size_t column_count)
{
    for (size_t column = 0; column < column_count; column++)
        csv_put_text(writer, row->cells[column]);
    csv_end_row(writer);
}

static char *written(const CsvTable *table)
{
    char *text = NULL;
    size_t size_bytes = 0;
    CsvWriter writer = {.stream = open_memstream(&text, &size_bytes)};
    put_row(&writer, &table->header, table->column_count);
    VEC_EACH (row, &table->rows) {
        assert(row->line > table->header.line);
        put_row(&writer, row, table->column_count);
    }
    fclose(writer.stream);
    return text;
}

// NULL if it is refused.
static char *rewritten(const char *text)
{
    static const CsvSchema schema = {.is_known = is_known, .is_text = is_text, .max_rows = 100};
    Diag diag = {0};
    CsvTable table = {0};
    const bool ok = accepted(csv_read_text(text, "input", &schema, &table, &diag), &diag, "input");
    char *result = ok ? written(&table) : NULL;
    csv_table_free(&table);
    return result;
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Text text = {0};
    char *plain = input_text(bytes, size_bytes, &text) ? rewritten(text_string(&text)) : NULL;
    if (plain)
        free(rewritten(plain));
    free(plain);
    VEC_FREE(&text);
}
