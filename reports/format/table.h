// Tables and figures for people and for scripts.
#pragma once

#include "traces/metrics.h"
#include "traces/store.h"

#include <stdio.h>

// 1,234,567
ShortText count_text(int64_t count);

// 1.50 MiB
ShortText bytes_text(int64_t bytes);

// 12.3%
ShortText percent_text(double fraction);

// +12.3%
ShortText change_text(double fraction);

// Rounds a number for reading, in the unit that its column's name implies. A null gives "-".
ShortText figure_text(const char *column, Cell cell);

// Prints aligned columns under a heading row, figures rounded; `indent` spaces start each line.
void table_print(FILE *out, const Table *table, int indent, bool colour);

// It keeps full precision. The path "-" is standard output.
bool table_write_csv(const Table *table, const char *path, Diag *diag);
void table_print_csv(FILE *out, const Table *table, bool with_header);

// Does the same for the answer to a query, a row at a time.
bool query_write_csv(Store *store, const char *sql, Cells cells, const char *path, Diag *diag);

// Prints one row as a flat JSON object, on one line. The words true and false become booleans.
void table_print_json(FILE *out, const Table *table, size_t row);

// These print its pieces. A number that is not finite is null.
void json_print_text(FILE *out, const char *text);
void json_print_cell(FILE *out, Cell cell);
