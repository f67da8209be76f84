#include "base/csv/table.h"

#include "base/arith.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

uint32_t csv_column(const CsvTable *table, const char *name)
{
    for (uint32_t column = 0; column < table->column_count; column++)
        if (text_equal_any_case(table->header.cells[column], name))
            return column;
    return NO_INDEX;
}

bool csv_refuse(const CsvTable *table, const CsvRow *row, size_t column, Diag *diag,
                const char *format, ...)
{
    char message[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return diag_invalid(diag, (Site){table->path, row->line}, "column %" PRIu32 " (%.80s): %s",
                        table->positions[column], table->header.cells[column], message);
}

void csv_table_free(CsvTable *table)
{
    VEC_FREE(&table->rows);
    arena_free(&table->strings);
    *table = (CsvTable){0};
}
