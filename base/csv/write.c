#include "base/csv/write.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>

static void put_cell(CsvWriter *writer, const char *cell)
{
    if (writer->mid_row)
        fputc(',', writer->stream);
    writer->mid_row = true;
    // Spreadsheets in some countries split at semicolons and tabs too.
    if (strpbrk(cell, ",;\t\"\r\n") || *cell == ' ' || text_ends_with(cell, " "))
        csv_fwrite(writer->stream, cell, strlen(cell));
    else
        fputs(cell, writer->stream);
}

bool csv_needs_guard(const char *text)
{
    // Text that already looks guarded is guarded again, so that it reads back as it was.
    text += strspn(text, "'");
    return *text && strchr("=+-@\t\r", *text);
}

void csv_put_text(CsvWriter *writer, const char *text)
{
    char *guarded = text && csv_needs_guard(text) ? mem_printf("'%s", text) : NULL;
    put_cell(writer, guarded ? guarded : text ? text : "");
    free(guarded);
}

void csv_put_integer(CsvWriter *writer, int64_t value)
{
    put_cell(writer, short_printf("%" PRId64, value).text);
}

void csv_put_real(CsvWriter *writer, double value)
{
    put_cell(writer, isnan(value) ? "" : real_text(value).text);
}

void csv_end_row(CsvWriter *writer)
{
    fputc('\n', writer->stream);
    writer->mid_row = false;
}
