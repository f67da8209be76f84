#include "reports/format/table.h"

#include "base/arith.h"
#include "base/csv/write.h"
#include "base/file.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

ShortText count_text(int64_t count)
{
    const ShortText digits = short_printf("%" PRId64, count);
    const size_t length = strlen(digits.text);
    ShortText grouped = {0};
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = digits.text[from];
    }
    return grouped;
}

ShortText bytes_text(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; fabs(amount) >= KIB && unit + 1 < COUNT_OF(units); unit++)
        amount /= KIB;
    const int decimals = amount == floor(amount) || fabs(amount) >= 100 ? 0
                         : fabs(amount) >= 10                           ? 1
                                                                        : 2;
    return short_printf("%.*f %s", decimals, amount, units[unit]);
}

ShortText percent_text(double fraction)
{
    return short_printf("%.1f%%", 100 * fraction);
}

ShortText change_text(double fraction)
{
    return short_printf("%+.1f%%", 100 * fraction);
}

static bool names_a_fraction(const char *column)
{
    return text_ends_with(column, "_ratio") || text_ends_with(column, "_rate") ||
           text_ends_with(column, "_efficiency") || text_ends_with(column, "_share") ||
           text_ends_with(column, "_error");
}

static bool names_a_count(const char *column)
{
    const Metric metric = metric_find(column);
    return text_ends_with(column, "_cycles") || text_ends_with(column, "_cycle") ||
           (metric != METRIC_COUNT && metric != METRIC_RUN_ID);
}

ShortText figure_text(const char *column, Cell cell)
{
    if (cell.kind == CELL_TEXT)
        return short_printf("%s", cell.text);
    if (!cell_is_number(cell))
        return short_printf("-");
    if (text_ends_with(column, "_bytes"))
        return bytes_text(cell_integer(cell));
    if (text_ends_with(column, "gap") || text_ends_with(column, "change"))
        return change_text(cell_real(cell));
    if (names_a_fraction(column))
        return percent_text(cell_real(cell));
    if (cell.kind == CELL_REAL)
        return short_printf(fabs(cell.real) < 0.1 && cell.real != 0 ? "%.2g" : "%.2f", cell.real);
    return names_a_count(column) ? count_text(cell.integer)
                                 : short_printf("%" PRId64, cell.integer);
}

// Text is shown whole; anything else is spelled into `figure`.
static const char *shown_text(const Table *table, size_t row, size_t column, ShortText *figure)
{
    const Cell cell = table_at(table, row, column);
    if (cell.kind == CELL_TEXT)
        return cell.text;
    *figure = figure_text(table->columns.items[column], cell);
    return figure->text;
}

// Counts a terminal's columns. Chinese, Japanese and Korean characters, from U+3000 on, take two.
static int text_width(const char *text)
{
    int width = 0;
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++)
        width += ((*byte & 0xC0) != 0x80) + (*byte >= 0xE3 && *byte <= 0xED);
    return width;
}

typedef struct {
    int width;
    bool is_text; // Text is set to the left.
} ColumnLayout;

static ColumnLayout measure_column(const Table *table, size_t column)
{
    ColumnLayout layout = {.width = text_width(table->columns.items[column])};
    ShortText figure;
    for (size_t row = 0; row < table->rows.count; row++) {
        layout.width =
            (int)max_i64(layout.width, text_width(shown_text(table, row, column, &figure)));
        layout.is_text |= table_at(table, row, column).kind == CELL_TEXT;
    }
    return layout;
}

// `owed` is the space before the cell. Returns that after it, which the last cell never prints.
static int print_cell(FILE *out, const char *text, ColumnLayout layout, int owed)
{
    const int padding = layout.width - text_width(text);
    if (!*text)
        return owed + padding + 2;
    fprintf(out, "%*s", owed + (layout.is_text ? 0 : padding), "");
    for (; *text; text++) // users' text may hold control characters, which would drive the terminal
        fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    return (layout.is_text ? padding : 0) + 2;
}

void table_print(FILE *out, const Table *table, int indent, bool colour)
{
    const size_t column_count = table->columns.count;
    ColumnLayout *layouts = MEM_NEW(ColumnLayout, column_count);
    int owed = indent;
    ShortText figure;
    fputs(colour ? "\033[2m" : "", out);
    for (size_t column = 0; column < column_count; column++) {
        layouts[column] = measure_column(table, column);
        owed = print_cell(out, table->columns.items[column], layouts[column], owed);
    }
    fputs(colour ? "\033[0m\n" : "\n", out);
    for (size_t row = 0; row < table->rows.count; row++) {
        owed = indent;
        for (size_t column = 0; column < column_count; column++)
            owed = print_cell(out, shown_text(table, row, column, &figure), layouts[column], owed);
        fputc('\n', out);
    }
    free(layouts);
}

static void put_csv_value(CsvWriter *writer, Cell cell)
{
    if (cell.kind == CELL_INTEGER)
        csv_put_integer(writer, cell.integer);
    else if (cell.kind == CELL_REAL)
        csv_put_real(writer, cell.real);
    else
        csv_put_text(writer, cell_text(cell));
}

void table_print_csv(FILE *out, const Table *table, bool with_header)
{
    CsvWriter writer = {.stream = out};
    if (with_header) {
        VEC_EACH (name, &table->columns)
            csv_put_text(&writer, *name);
        csv_end_row(&writer);
    }
    for (size_t row = 0; row < table->rows.count; row++) {
        for (size_t column = 0; column < table->columns.count; column++)
            put_csv_value(&writer, table_at(table, row, column));
        csv_end_row(&writer);
    }
}

bool table_write_csv(const Table *table, const char *path, Diag *diag)
{
    OutputFile file;
    if (!output_open(&file, path, diag))
        return false;
    table_print_csv(file.stream, table, true);
    return output_close(&file, true, diag);
}

bool query_write_csv(Store *store, const char *sql, Cells cells, const char *path, Diag *diag)
{
    OutputFile file;
    if (!output_open(&file, path, diag))
        return false;
    CsvWriter writer = {.stream = file.stream};
    Query query = query_open(store, sql, cells, diag);
    const size_t column_count = query_column_count(&query);
    for (size_t column = 0; column < column_count; column++)
        csv_put_text(&writer, query_column_name(&query, column));
    csv_end_row(&writer);
    while (query_next(&query)) {
        for (size_t column = 0; column < column_count; column++)
            put_csv_value(&writer, query_cell(&query, column));
        csv_end_row(&writer);
    }
    return output_close(&file, query_close(&query), diag);
}

void json_print_text(FILE *out, const char *text)
{
    json_t *string = json_string(text);
    if (!string) { // not UTF-8: a path may be any bytes
        char *ascii = mem_string(text);
        for (char *c = ascii; *c; c++)
            if (*c & 0x80)
                *c = '?';
        string = json_string(ascii);
        free(ascii);
    }
    json_dumpf(string, out, JSON_ENCODE_ANY);
    json_decref(string);
}

// Numbers are spelled as in CSV, so that the two compare equal as text too.
void json_print_cell(FILE *out, Cell cell)
{
    if (cell.kind == CELL_TEXT)
        json_print_text(out, cell.text);
    else if (cell.kind == CELL_INTEGER)
        fprintf(out, "%" PRId64, cell.integer);
    else if (cell.kind == CELL_REAL && isfinite(cell.real))
        fputs(real_text(cell.real).text, out);
    else
        fputs("null", out);
}

void table_print_json(FILE *out, const Table *table, size_t row)
{
    fputc('{', out);
    for (size_t column = 0; column < table->columns.count; column++) {
        fputs(column ? ", " : "", out);
        json_print_text(out, table->columns.items[column]);
        fputs(": ", out);
        const Cell cell = table_at(table, row, column);
        if (text_equal(cell_text(cell), "true") || text_equal(cell_text(cell), "false"))
            fputs(cell.text, out);
        else
            json_print_cell(out, cell);
    }
    fputs("}\n", out);
}
