// Reads the op_summary_*.csv of Ascend's profiler as configurations of the bundled kernels.
#pragma once

#include "base/csv/table.h"
#include "traces/cell.h"

// Tells whether a header cell names one of the profile's columns of names, shapes or types.
bool msprof_is_text_column(const char *header);

bool msprof_recognise(const CsvTable *table);

// Replaces the profile by a configuration, with its `measured_us`, for each op that a kernel can
// replay. What had to be assumed is in `note`. The other ops are summed into `skipped` by type and
// reason.
bool msprof_convert(CsvTable *table, Table *skipped, Diag *diag);
