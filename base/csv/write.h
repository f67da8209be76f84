// Writes CSV in one plain form: UTF-8, with commas and decimal points.
#pragma once

#include "base/text.h"

#include <stdio.h>

// Set `stream`. Whoever closes it learns of failed writes.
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

// Tells whether csv_put_text puts a ' before this text.
bool csv_needs_guard(const char *text);
