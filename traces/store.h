// The run store: one SQLite file, laid out by traces/sql/. Several processes may share the file,
// and several threads one Store.
#pragma once

#include "traces/cell.h"

#define DEFAULT_STORE_PATH "cubesim.db"

typedef struct Store Store;

typedef enum {
    STORE_READ,    // it must exist, and is upgraded if it is old and may be written
    STORE_INSPECT, // it must exist, and is never upgraded
    STORE_WRITE,   // it is made if absent, and upgraded if old
} StoreMode;

// Spares SQLite the lock that it takes to count each allocation. It changes the whole process, so
// only a program's main may call it.
void store_skip_statistics(void);

// Whatever the mode, the store reads as one of today's version. A file that is not a store, or that
// comes from a newer cubesim, is refused and left untouched.
Store *store_open(const char *path, StoreMode mode, Diag *diag);

// Makes an empty store that is gone once it is closed.
Store *store_open_in_memory(Diag *diag);

void store_close(Store *store);
const char *store_path(const Store *store);

// All that lies between these two is stored, or none of it. They nest, and other threads wait.
// Call store_end only after a store_begin that succeeded; it returns whether the work was kept.
bool store_begin(Store *store, Diag *diag);
bool store_end(Store *store, bool keep, Diag *diag);

// Runs one statement. `cells` are bound to its parameters, ?1, ?2 and so on.
bool store_execute(Store *store, const char *sql, Cells cells, Diag *diag);

// Does the same for an INSERT, and gives the new row's id. Call it inside a transaction.
bool store_insert(Store *store, const char *sql, Cells cells, int64_t *id, Diag *diag);

// Appends every row of the answer to `table`, matching columns by name.
bool store_table(Store *store, const char *sql, Cells cells, Table *table, Diag *diag);

// Gives the first cell of the answer, or 0 if there is none.
bool store_integer(Store *store, const char *sql, Cells cells, int64_t *integer, Diag *diag);

// A Query reads an answer that is too long to hold. Errors surface in query_close:
//     Query query = query_open(store, "SELECT ...", CELLS(integer_cell(run_id)), diag);
//     while (query_next(&query))
//         use(query_cell(&query, 0));
//     return query_close(&query);
typedef struct {
    Store *store;
    struct sqlite3_stmt *statement;
    uint32_t place; // The store keeps the statement here afterwards, unless it is NO_INDEX.
    Diag *diag;
    bool failed;
} Query;

Query query_open(Store *store, const char *sql, Cells cells, Diag *diag);
bool query_next(Query *query);
bool query_close(Query *query);

// Runs the statement to its end with new cells, which suits many inserts of one kind.
bool query_repeat(Query *query, Cells cells);

// Text stays valid until the next row.
size_t query_column_count(const Query *query);
const char *query_column_name(const Query *query, size_t column);
Cell query_cell(const Query *query, size_t column);
