// Reading back the CSV that a command printed.
#pragma once

#include <stddef.h>

// The cells of one column, joined by |. It lasts until the test ends.
const char *column_of(const char *csv, const char *name);

// Every column but run_id, which depends on the order in which runs finished.
const char *without_run_ids(const char *csv);
