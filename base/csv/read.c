#include "base/csv/read.h"

#include "base/csv/numbers.h"
#include "base/csv/records.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/map.h"

#include <inttypes.h>

enum { HEADER_SEARCH_LINES = 50, MAX_CELLS = 200 * 1000 * 1000 };

// NumPy writes its header as a comment.
static const char *header_name(const CsvRecords *records, size_t at)
{
    const char *cell = records->cells.items[at];
    return at == 0 ? cell + strspn(cell, "# ") : cell;
}

// Scores a record as the header. Known names count most, then other names; a number rules it out.
// A comment is the last resort.
static uint64_t header_score(const CsvRecords *records, const CsvSchema *schema)
{
    uint64_t names = 0, known = 0;
    for (size_t at = 0; at < records->cells.count; at++) {
        const char *name = header_name(records, at);
        double number = 0;
        if (parse_real(name, &number))
            return 0;
        if (strchr("0123456789", *name) || text_after(name, "```") || text_after(name, "sep="))
            continue;
        names++;
        known += schema->is_known(schema->context, name);
    }
    const bool is_comment = names && *records->cells.items[0] == '#';
    return is_comment ? known > 0 : known << 32 | names;
}

typedef struct {
    const char *start;
    uint32_t line;
    char separator;
    uint64_t score;
} HeaderGuess;

static HeaderGuess find_header(const char *text, const CsvSchema *schema)
{
    HeaderGuess best = {0};
    for (uint32_t line = 1, searched = 0; *text && searched < HEADER_SEARCH_LINES; line++) {
        const size_t length = strcspn(text, "\n");
        const bool blank = strspn(text, " \t,;") == length;
        searched += !blank;
        char *copy = blank ? NULL : mem_printf("%.*s", (int)min_i64((int64_t)length, MIB), text);
        for (const char *separator = ",;\t"; copy && *separator; separator++) {
            CsvRecords records = csv_records_open(copy, *separator, 0);
            const uint64_t score = csv_records_next(&records) ? header_score(&records, schema) : 0;
            if (score > best.score)
                best = (HeaderGuess){text, line, *separator, score};
            csv_records_close(&records);
        }
        free(copy);
        text += length + (text[length] == '\n');
    }
    return best;
}

typedef struct {
    CsvTable *table;
    const CsvSchema *schema;
    CsvRecords records;
    IndexVec column_at; // by position in the file; NO_INDEX where the header is empty
    bool has_short_rows;
} Reader;

static bool next_record(Reader *reader, Diag *diag)
{
    return csv_records_next(&reader->records) ||
           diag_invalid(diag, (Site){reader->table->path, reader->records.record_line},
                        "column %zu: a quote opens here and is not closed where the cell ends; "
                        "write a quote inside a quoted cell as \"\"",
                        reader->records.cells_read + 1);
}

static bool read_header(Reader *reader, Diag *diag)
{
    CsvTable *table = reader->table;
    if (!next_record(reader, diag))
        return false;
    const size_t width = reader->records.cells.count;
    table->header.line = reader->records.record_line;
    table->header.cells = ARENA_NEW(&table->strings, const char *, width);
    table->positions = ARENA_NEW(&table->strings, uint32_t, width);
    Map seen = {0};
    bool ok = true;
    for (uint32_t at = 0; ok && at < width; at++) {
        const char *name = header_name(&reader->records, at);
        VEC_PUSH(&reader->column_at, *name ? (uint32_t)table->column_count : NO_INDEX);
        if (!*name)
            continue;
        const size_t column = table->column_count++;
        table->header.cells[column] = arena_string(&table->strings, name);
        table->positions[column] = at + 1;
        uint32_t *first = map_entry(&seen, name, strlen(name));
        if (*first != NO_INDEX)
            ok = csv_refuse(table, &table->header, column, diag,
                            "column %" PRIu32 " has the same name; remove one of them", *first);
        *first = at + 1;
    }
    map_free(&seen);
    return ok;
}

// Recognises blank rows, comments, code fences, and the header again where files were joined.
static bool is_filler(const Reader *reader)
{
    const CsvTable *table = reader->table;
    size_t filled = 0, repeated = 0;
    const char *first = "";
    VEC_EACH (cell, &reader->records.cells) {
        if (!**cell)
            continue;
        repeated += filled < table->column_count && text_equal(*cell, table->header.cells[filled]);
        first = filled++ ? first : *cell;
    }
    if (filled == 1 && first == reader->records.cells.items[0] &&
        (text_after(first, "# ") || text_after(first, "```")))
        return true;
    return filled == 0 || (filled == table->column_count && repeated == filled);
}

// pandas and R number their rows in a first column that has no name.
static bool starts_with_row_number(const Reader *reader)
{
    const char *first = reader->records.cells.items[0];
    return reader->column_at.items[0] == NO_INDEX && !first[strspn(first, "0123456789")] &&
           reader->records.cells.count >= reader->column_at.count;
}

// Some programs leave out a row's last empty cells, but so does a slip of the hand.
static void notice_short_row(Reader *reader, const Diag *diag)
{
    const CsvTable *table = reader->table;
    const size_t last = table->column_count - 1;
    if (reader->has_short_rows || reader->records.cells.count >= table->positions[last])
        return;
    reader->has_short_rows = true;
    diag_notice(diag,
                "%s:%" PRIu32 ": the row ends before column '%s'; missing cells count as empty",
                table->path, reader->records.record_line, table->header.cells[last]);
}

static bool add_row(Reader *reader, Diag *diag)
{
    CsvTable *table = reader->table;
    const Site site = {table->path, reader->records.record_line};
    if (table->rows.count == reader->schema->max_rows)
        return diag_invalid(diag, site, "the file has more rows than the limit of %zu",
                            reader->schema->max_rows);
    if (table->rows.count * table->column_count > MAX_CELLS)
        return diag_invalid(diag, site, "the file has more cells than the limit of %d", MAX_CELLS);
    const char **cells = ARENA_NEW(&table->strings, const char *, table->column_count);
    for (size_t column = 0; column < table->column_count; column++)
        cells[column] = "";
    notice_short_row(reader, diag);
    for (size_t at = starts_with_row_number(reader); at < reader->records.cells.count; at++) {
        const char *cell = reader->records.cells.items[at];
        if (!*cell)
            continue;
        if (at >= reader->column_at.count || reader->column_at.items[at] == NO_INDEX)
            return diag_invalid(diag, site,
                                "column %zu: '%.80s' has no name in the header on line %" PRIu32
                                "; name the column, or put quotes around a value that holds the "
                                "separator, such as \"[128,64]\" or \"1,5\"",
                                at + 1, cell, table->header.line);
        cells[reader->column_at.items[at]] = arena_string(&table->strings, cell);
    }
    VEC_PUSH(&table->rows, (CsvRow){site.line, cells});
    return true;
}

static void drop_totals(CsvTable *table, const Diag *diag)
{
    if (table->rows.count < 2 || !text_equal_any_case(VEC_LAST(&table->rows).cells[0], "total"))
        return;
    diag_notice(diag, "%s:%" PRIu32 ": skipping the row of totals", table->path,
                VEC_POP(&table->rows).line);
}

bool csv_read_text(const char *text, const char *path, const CsvSchema *schema, CsvTable *table,
                   Diag *diag)
{
    const HeaderGuess guess = find_header(text, schema);
    if (!guess.start)
        return diag_invalid(diag, (Site){path, 0}, "%s; the first row must name the columns",
                            text[strspn(text, " \t\n,;")] ? "no header found"
                                                          : "the file is empty");
    if (text + strspn(text, " \t\n,;") < guess.start)
        diag_notice(diag,
                    "%s:%" PRIu32 ": taking this line as the header and skipping what is above it",
                    path, guess.line);
    *table = (CsvTable){.separator = guess.separator};
    table->path = arena_string(&table->strings, path);
    Reader reader = {.table = table,
                     .schema = schema,
                     .records = csv_records_open(guess.start, guess.separator, guess.line - 1)};
    bool ok = read_header(&reader, diag);
    while (ok && *reader.records.rest)
        ok = next_record(&reader, diag) && (is_filler(&reader) || add_row(&reader, diag));
    csv_records_close(&reader.records);
    VEC_FREE(&reader.column_at);
    if (ok)
        drop_totals(table, diag);
    if (ok && csv_respell_numbers(table, schema, diag))
        return true;
    csv_table_free(table);
    return false;
}

bool csv_read(const char *path, const CsvSchema *schema, CsvTable *table, Diag *diag)
{
    Text text = {0};
    const char *advice = "; if it is in another encoding, name that, as in --encoding GBK";
    const bool ok = file_read(path, "CSV file", GIB, &text, diag) &&
                    (schema->encoding ? text_decode(&text, schema->encoding, path, diag)
                                      : text_normalise(&text, path, advice, diag)) &&
                    csv_read_text(text_string(&text), path, schema, table, diag);
    VEC_FREE(&text);
    return ok;
}
