#include "base/csv/numbers.h"

#include "base/numbered.h"

// This is the set of characters that may be the decimal mark.
typedef enum { MARK_NONE, MARK_POINT, MARK_COMMA, MARK_EITHER } Marks;

// Returns the length of any digit-group separator at `text`, given the decimal mark.
static size_t separator_length(const char *text, Marks mark)
{
    static const char *const spaces[] = {" ", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (text_after(text, spaces[i]))
            return strlen(spaces[i]);
    return *text == (mark == MARK_POINT ? ',' : '.');
}

// Reads the cell as a number whose decimal mark is `mark`.
static bool respell(const char *cell, Marks mark, ShortText *plain)
{
    if (strlen(cell) >= sizeof plain->text)
        return false;
    const size_t sign = *cell == '-' || *cell == '+', leading = strspn(cell + sign, DIGITS);
    const bool may_group = leading >= 1 && leading <= 3 && cell[sign] != '0';
    char *out = mempcpy(plain->text, cell, sign + leading);
    for (cell += sign + leading; may_group && separator_length(cell, mark); cell += 3) {
        cell += separator_length(cell, mark);
        if (strspn(cell, DIGITS) != 3)
            return false;
        out = mempcpy(out, cell, 3);
    }
    memcpy(out, cell, strlen(cell) + 1);
    if (*out == ',' || *out == '.') {
        if ((*out == ',') != (mark == MARK_COMMA))
            return false;
        *out = '.';
    }
    double value = 0;
    return parse_real(plain->text, &value);
}

// Returns the marks under which the cell is a number, or MARK_NONE for text and for bare digits.
static Marks readings(const char *cell)
{
    ShortText plain;
    if (!strpbrk(cell, ",. \xc2\xe2"))
        return MARK_NONE;
    return (respell(cell, MARK_POINT, &plain) ? MARK_POINT : MARK_NONE) |
           (respell(cell, MARK_COMMA, &plain) ? MARK_COMMA : MARK_NONE);
}

static Marks marks_shown(const CsvTable *table, size_t column)
{
    Marks shown = MARK_NONE;
    VEC_EACH (row, &table->rows) {
        const Marks marks = readings(row->cells[column]);
        if (marks != MARK_EITHER)
            shown |= marks;
    }
    return shown;
}

// Settles a cell that reads both ways. Returns MARK_EITHER if nothing decides, or if other columns
// speak against what its separator leads one to expect.
static Marks decide(const char *cell, Marks in_column, Marks in_file, char separator)
{
    const Marks own = strchr(cell, ',') ? MARK_COMMA : MARK_POINT;
    const Marks customary = separator == ';' ? MARK_COMMA : MARK_POINT;
    if (in_column == MARK_POINT || in_column == MARK_COMMA)
        return in_column;
    if (in_file == own || !strpbrk(cell, ",."))
        return own;
    if (own == customary)
        return in_file == MARK_NONE || in_file == MARK_EITHER ? own : MARK_EITHER;
    return in_file == customary ? customary : MARK_EITHER;
}

static bool respell_column(CsvTable *table, size_t column, Marks in_column, Marks in_file,
                           Diag *diag)
{
    VEC_EACH (row, &table->rows) {
        const char *cell = row->cells[column];
        Marks mark = readings(cell);
        if (mark == MARK_EITHER)
            mark = decide(cell, in_column, in_file, table->separator);
        ShortText plain, other;
        if (mark == MARK_NONE || !respell(cell, mark == MARK_COMMA ? mark : MARK_POINT, &plain))
            continue;
        if (mark == MARK_EITHER && respell(cell, MARK_COMMA, &other))
            return csv_refuse(table, row, column, diag,
                              "'%s' could mean %s or %s; write whole numbers without grouping "
                              "their digits, and give a fraction one more digit",
                              cell, plain.text, other.text);
        if (!text_equal(plain.text, cell))
            row->cells[column] = arena_string(&table->strings, plain.text);
    }
    return true;
}

bool csv_respell_numbers(CsvTable *table, const CsvSchema *schema, Diag *diag)
{
    Marks *by_column = MEM_NEW(Marks, table->column_count), in_file = MARK_NONE;
    for (size_t column = 0; column < table->column_count; column++)
        if (!schema->is_text(schema->context, table->header.cells[column]))
            in_file |= by_column[column] = marks_shown(table, column);
    bool ok = true;
    for (size_t column = 0; ok && column < table->column_count; column++)
        if (!schema->is_text(schema->context, table->header.cells[column]))
            ok = respell_column(table, column, by_column[column], in_file, diag);
    free(by_column);
    return ok;
}
