// The SQLite connection behind a Store. Only traces/ includes this.
#pragma once

#include "base/diag.h"
#include "base/map.h"
#include "base/vec.h"

#include <sqlite3.h>

typedef struct Store {
    sqlite3 *db;
    // It nests, and is held through a query or a transaction. So SQLite need take none at each
    // call.
    sqlite3_mutex *lock;
    // SQL that comes a second time keeps its statement, which is NULL here while it is in use.
    Map statement_index;
    VEC(sqlite3_stmt *) statements;
    char *path;
    int depth;   // of store_begin calls
    bool doomed; // an inner store_end did not keep its work
} Store;

// Returns one that has no connection yet. Release it with store_close.
Store *store_new(const char *path);

// Finalises the kept statements, as closing the connection requires.
void store_drop_statements(Store *store);

// Records SQLite's latest error, with a way out where there is one. Returns false.
bool store_fail(const Store *store, Diag *diag);

// Runs any number of statements that take no values.
bool store_script(Store *store, const char *sql, Diag *diag);
