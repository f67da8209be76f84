// The JSON object that a page draws. Its members are described by the types in web/types.js.
#pragma once

#include "traces/store.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    Store *store;
    Cell id; // It names the run or the sweep, and is ?1 in every query.
    Diag *diag;
} PageData;

// Starts a member after the first; the caller prints its value.
void data_begin(const PageData *data, const char *name);

// Prints a member that holds rows: {"columns": [NAME...], "rows": [[CELL...]...]}.
void data_put_table(const PageData *data, const char *name, const Table *table);

// Does the same for the answer to a query, a row at a time.
bool data_put_query(const PageData *data, const char *name, const char *sql);

// Each prints the members of its kind of page.
bool data_put_run(const PageData *data);
bool data_put_sweep(const PageData *data);

// Prints those that hold a run's instructions. Of too many, it keeps some tasks' and not others'.
bool data_put_instructions(const PageData *data);
