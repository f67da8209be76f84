// Reads the op_summary_*.csv and kernel_details.csv of Ascend's profiler.
#pragma once

#include "base/csv/table.h"
#include "driver/sweep/profile/profile.h"

// Tells whether a header cell names a column of text that only a profile would have.
bool msprof_is_text_column(const char *header);

bool msprof_recognise(const CsvTable *table);

// Fills `profile`, and replaces the table's rows by a configuration, with its `measured_us`, for
// each op that a bundled kernel can replay. It fails if there is none.
bool msprof_convert(CsvTable *table, Profile *profile, Diag *diag);
