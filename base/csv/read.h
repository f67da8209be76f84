// Reads CSV as people and spreadsheets save it.
#pragma once

#include "base/csv/table.h"

// Finds the encoding, the separator and the header; drops blank rows and empty unnamed columns;
// and respells numbers with a decimal point and no grouping. Refuses what could mean two things.
bool csv_read(const char *path, const CsvSchema *schema, CsvTable *table, Diag *diag);

// Does the same for text that text_normalise has seen; `path` names it in messages.
bool csv_read_text(const char *text, const char *path, const CsvSchema *schema, CsvTable *table,
                   Diag *diag);
