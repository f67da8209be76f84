#include "base/csv/records.h"

#include "base/arith.h"
#include "base/csv/write.h"

// Spreadsheets pad with no-break spaces, and joined files carry a BOM in the middle.
static char *trim(char *cell)
{
    static const char *const blanks[] = {" ",        "\t",           "\n",
                                         "\xc2\xa0", "\xe3\x80\x80", "\xef\xbb\xbf"};
    size_t length = strlen(cell);
    for (size_t i = 0; i < COUNT_OF(blanks) && length;) {
        const size_t blank_length = strlen(blanks[i]);
        if (text_after(cell, blanks[i]))
            cell += blank_length;
        else if (length < blank_length || !text_equal(cell + length - blank_length, blanks[i])) {
            i++;
            continue;
        }
        length -= blank_length;
        cell[length] = '\0';
        i = 0;
    }
    return cell;
}

static void on_cell(void *bytes, size_t size_bytes, void *context)
{
    CsvRecords *records = context;
    text_append(&records->joined, bytes, size_bytes);
    text_append(&records->joined, "", 1);
    records->cells_read++;
}

static void on_record(int terminator, void *context)
{
    (void)terminator;
    ((CsvRecords *)context)->complete = true;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

CsvRecords csv_records_open(const char *text, char separator, uint32_t lines_before)
{
    CsvRecords records = {.rest = text, .lines_read = lines_before};
    csv_init(&records.parser, CSV_REPALL_NL);
    csv_set_delim(&records.parser, (unsigned char)separator);
    csv_set_space_func(&records.parser, is_space);
    csv_set_blk_size(&records.parser, 64 * KIB);
    return records;
}

void csv_records_close(CsvRecords *records)
{
    csv_free(&records->parser);
    VEC_FREE(&records->joined);
    VEC_FREE(&records->cells);
}

bool csv_records_next(CsvRecords *records)
{
    records->joined.count = records->cells.count = records->cells_read = 0;
    records->complete = false;
    records->record_line = records->lines_read + 1;
    csv_set_opts(&records->parser, CSV_REPALL_NL);
    while (!records->complete && *records->rest) {
        const char *line = records->rest;
        const size_t length = strcspn(line, "\n");
        records->rest += length + (line[length] == '\n');
        records->lines_read++;
        if (csv_parse(&records->parser, line, length, on_cell, on_record, records) != length ||
            csv_parse(&records->parser, "\n", 1, on_cell, on_record, records) != 1)
            return false;
        csv_set_opts(&records->parser, CSV_REPALL_NL | CSV_STRICT);
    }
    for (size_t at = 0; at < records->joined.count;) {
        char *cell = records->joined.items + at;
        at += strlen(cell) + 1;
        cell = trim(cell);
        VEC_PUSH(&records->cells, cell + (*cell == '\'' && csv_needs_guard(cell)));
    }
    return records->complete;
}
