// Reads CSV text as records of trimmed cells. libcsv splits it; the lines are counted here.
#pragma once

#include "base/text.h"

#include <csv.h>

// Hands out one record at a time. Its cells last until the next.
typedef struct {
    struct csv_parser parser;
    const char *rest;
    uint32_t lines_read, record_line;
    Text joined; // the cells, each ended by a NUL
    size_t cells_read;
    VEC(char *) cells;
    bool complete;
} CsvRecords;

CsvRecords csv_records_open(const char *text, char separator, uint32_t lines_before);

// Fails if a quote is never closed. A stray quote is text, as in 5" disk, except in a record of
// several lines: there it means that an earlier quote has swallowed the rows between them.
bool csv_records_next(CsvRecords *records);

void csv_records_close(CsvRecords *records);
