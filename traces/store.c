// Transactions. open.c opens a store, and query.c runs its statements.
#include "traces/store.h"

#include "traces/connection.h"

void store_close(Store *store)
{
    if (!store)
        return;
    store_drop_statements(store);
    sqlite3_close(store->db);
    sqlite3_mutex_free(store->lock);
    free(store->path);
    free(store);
}

const char *store_path(const Store *store)
{
    return store->path;
}

bool store_begin(Store *store, Diag *diag)
{
    sqlite3_mutex_enter(store->lock);
    if (store->depth == 0 && !store_script(store, "BEGIN IMMEDIATE", diag)) {
        sqlite3_mutex_leave(store->lock);
        return false;
    }
    store->depth++;
    return true;
}

bool store_end(Store *store, bool keep, Diag *diag)
{
    store->doomed |= !keep;
    bool kept = !store->doomed;
    if (--store->depth == 0) {
        kept = kept && store_script(store, "COMMIT", diag);
        if (!sqlite3_get_autocommit(store->db))
            sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        store->doomed = false;
    }
    sqlite3_mutex_leave(store->lock);
    return kept;
}
