// A CsvTable holds the cells of a file that has been read, and where each one stood.
#pragma once

#include "base/text.h"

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

// The caller says what it knows of a file's columns. Each function is given a header cell.
typedef struct {
    bool (*is_known)(const void *context, const char *name); // tells the header from a title
    bool (*is_text)(const void *context, const char *name);  // its cells are never numbers
    const void *context;
    size_t max_rows;
    const char *encoding; // from --encoding, or NULL
} CsvSchema;

// Returns the column with this name in any case, or NO_INDEX.
uint32_t csv_column(const CsvTable *table, const char *name);

// Records "FILE:LINE: column N (NAME): message" as STATUS_INVALID. Returns false.
bool csv_refuse(const CsvTable *table, const CsvRow *row, size_t column, Diag *diag,
                const char *format, ...) PRINTF_LIKE(5, 6);

void csv_table_free(CsvTable *table);
