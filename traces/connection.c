#include "traces/connection.h"

#include "base/memory.h"

#include <string.h>

Store *store_new(const char *path)
{
    Store *store = MEM_NEW(Store, 1);
    *store = (Store){.lock = sqlite3_mutex_alloc(SQLITE_MUTEX_RECURSIVE), .path = mem_string(path)};
    if (!store->lock)
        mem_exhausted();
    return store;
}

void store_drop_statements(Store *store)
{
    VEC_EACH (statement, &store->statements)
        sqlite3_finalize(*statement);
    VEC_FREE(&store->statements);
    map_free(&store->statement_index);
}

static const char *way_out(int code)
{
    switch (code) {
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return "; the runs stored before are safe. Free some space, or name another store with "
               "--db";
    case SQLITE_BUSY:
        return "; another program has held it for two minutes";
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_CORRUPT:
        return "; name another store with --db";
    default:
        return "";
    }
}

bool store_fail(const Store *store, Diag *diag)
{
    const int code = sqlite3_errcode(store->db);
    const int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(store->db) : 0;
    return diag_invalid(diag, (Site){store->path, 0}, "cannot use the store: %s%s",
                        cause ? strerror(cause) : sqlite3_errmsg(store->db), way_out(code));
}

bool store_script(Store *store, const char *sql, Diag *diag)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || store_fail(store, diag);
}
