// The SQLite connection behind a Store. Only traces/ includes this.
#pragma once

#include "base/diag.h"

#include <sqlite3.h>

typedef struct Store {
    sqlite3 *db; // its own mutex, which nests, is held through a query or a transaction
    char *path;
    int depth;   // of store_begin calls
    bool doomed; // an inner store_end did not keep its work
} Store;

// Records SQLite's latest error, with a way out where there is one. Returns false.
bool store_fail(const Store *store, Diag *diag);

// Runs any number of statements that take no values.
bool store_script(Store *store, const char *sql, Diag *diag);
