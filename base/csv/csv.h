// CSV: written in one plain form, and read as people and spreadsheets save it.
#pragma once

#include "base/text.h"

#include <stdio.h>

// Writes comma-separated UTF-8. Set `stream`; whoever closes it learns of failed writes.
typedef struct {
    FILE *stream;
    bool mid_row;
} CsvWriter;

// Text that a spreadsheet would take for a formula gets a leading ', which csv_read removes.
// NULL is an empty cell.
void csv_put_text(CsvWriter *writer, const char *text);
void csv_put_integer(CsvWriter *writer, int64_t value);
void csv_put_real(CsvWriter *writer, double value); // NaN is an empty cell
void csv_end_row(CsvWriter *writer);

// Whether csv_put_text puts a ' before this text.
bool csv_needs_guard(const char *text);

typedef struct {
    uint32_t line;      // where the row starts in the file
    const char **cells; // one for each column: trimmed, and never NULL
} CsvRow;

// Zero-initialise it. It owns all its strings.
typedef struct {
    const char *path;
    CsvRow header;
    size_t column_count;
    uint32_t *positions; // of each column in the file, from 1
    VEC(CsvRow) rows;
    char separator;
    Arena strings;
} CsvTable;

// What the caller knows of a file's columns. Each function is given a header cell.
typedef struct {
    bool (*is_known)(const void *context, const char *name); // tells the header from a title
    bool (*is_text)(const void *context, const char *name);  // its cells are never numbers
    const void *context;
    size_t max_rows;
} CsvSchema;

// Finds the encoding, the separator and the header; drops blank rows and empty unnamed columns;
// and respells numbers with a decimal point and no grouping. Refuses what could mean two things.
bool csv_read(const char *path, const CsvSchema *schema, CsvTable *table, Diag *diag);

// The same for text that text_normalise has seen; `path` names it in messages.
bool csv_read_text(const char *text, const char *path, const CsvSchema *schema, CsvTable *table,
                   Diag *diag);

// The column with this name in any case, or NO_INDEX.
uint32_t csv_column(const CsvTable *table, const char *name);

// Records "FILE:LINE: column N (NAME): message" as STATUS_INVALID. Returns false.
bool csv_refuse(const CsvTable *table, const CsvRow *row, size_t column, Diag *diag,
                const char *format, ...) PRINTF_LIKE(5, 6);

void csv_table_free(CsvTable *table);
