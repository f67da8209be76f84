// Reads the numbers in a CSV file as spreadsheets of different countries spell them.
#pragma once

#include "base/csv/table.h"

// Rewrites 12,5 and 1.234,5 and 1,234.5 in the plain form. Whether the mark in 1,024 or 1.024
// groups digits follows from the column's other cells, then the file's, then its separator; where
// nothing decides, the cell is refused.
bool csv_respell_numbers(CsvTable *table, const CsvSchema *schema, Diag *diag);
