// The tables behind a run's summary: by core, label, tensor, task and so on.
#pragma once

#include "traces/store.h"

#include <stdio.h>

typedef struct DetailTable DetailTable;

// --help and completion offer `summary`, which is no DetailTable, and the names of those that are.
#define REPORT_TABLE_NAMES \
    "summary cores pipes labels tensors tasks critical_path handoffs timeline launches operators"

// The error suggests the nearest name.
const DetailTable *detail_table_find(const char *name, Diag *diag);

// It names one run or, if `run_id` is 0, every run of a sweep.
typedef struct {
    int64_t run_id, sweep_id;
} RunChoice;

// Prints the chief columns, rounded.
bool detail_table_print(FILE *out, const DetailTable *table, Store *store, RunChoice runs,
                        bool colour, Diag *diag);

// Writes every column, a row at a time.
bool detail_table_write_csv(const char *path, const DetailTable *table, Store *store,
                            RunChoice runs, Diag *diag);
