// Opening a store: telling ours from other files, and bringing an old one up to date.
#include "traces/connection.h"
#include "traces/schema.h"
#include "traces/upgrade.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 120 * 1000, RETRY_MS = 5 };

// SQLite's file format fixes these offsets.
enum { HEADER_BYTES = 100, HEADER_USER_VERSION = 60, HEADER_APPLICATION_ID = 68 };

static bool check_identity(const Store *store, int64_t application_id, int64_t version, Diag *diag)
{
    const Site site = {store->path, 0};
    if (application_id != STORE_APPLICATION_ID || version < 1)
        return diag_invalid(diag, site,
                            "this is not a cubesim store, and was left as it is; "
                            "name another with --db");
    if (version > STORE_VERSION)
        return diag_invalid(diag, site,
                            "this store has version %" PRId64 ", from a newer cubesim; this one "
                            "reads up to version %d. Upgrade, or name another store with --db",
                            version, STORE_VERSION);
    return true;
}

static int64_t big_endian_32(const uint8_t *bytes)
{
    return (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

// Looks at the bare header, because even a query could make SQLite recover or checkpoint another
// program's file. It reads through SQLite's descriptor: closing one of our own would drop the
// process's locks.
static bool check_header(Store *store, Diag *diag)
{
    sqlite3_file *file = NULL;
    struct stat status;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (stat(store->path, &status) == 0 && status.st_size == 0)
        return true;
    uint8_t header[HEADER_BYTES] = {0};
    const bool is_sqlite = file->pMethods->xRead(file, header, sizeof header, 0) == SQLITE_OK &&
                           memcmp(header, "SQLite format 3", sizeof "SQLite format 3") == 0;
    return check_identity(store, is_sqlite ? big_endian_32(header + HEADER_APPLICATION_ID) : 0,
                          big_endian_32(header + HEADER_USER_VERSION), diag);
}

// An empty file has version 0.
static bool read_version(Store *store, int64_t *version, Diag *diag)
{
    return store_integer(store, "PRAGMA user_version", NO_CELLS, version, diag) &&
           (*version == 0 || check_identity(store, STORE_APPLICATION_ID, *version, diag));
}

// Another process may be doing the same, so the version is read again under the write lock.
static bool upgrade(Store *store, Diag *diag)
{
    if (!store_begin(store, diag))
        return false;
    int64_t version = 0;
    const bool ok = read_version(store, &version, diag) && store_upgrade(store, version, diag);
    return store_end(store, ok, diag);
}

// Swaps the connection for one to a temporary copy, which SQLite deletes when it is closed.
static bool switch_to_copy(Store *store, Diag *diag)
{
    store_drop_statements(store);
    sqlite3 *original = store->db;
    sqlite3_backup *backup = NULL;
    if (sqlite3_open_v2("", &store->db, SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE, NULL) ==
        SQLITE_OK)
        backup = sqlite3_backup_init(store->db, "main", original, "main");
    const bool copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
    sqlite3_backup_finish(backup);
    sqlite3_close(original);
    return copied || store_fail(store, diag);
}

// A store that must stay as it is gets read through an upgraded copy. That copy refuses writes,
// which would be lost with it.
static bool bring_up_to_date(Store *store, StoreMode mode, Diag *diag)
{
    if (mode == STORE_WRITE || (mode == STORE_READ && !sqlite3_db_readonly(store->db, "main")))
        return upgrade(store, diag);
    return switch_to_copy(store, diag) && upgrade(store, diag) &&
           store_script(store, "PRAGMA query_only = ON", diag);
}

// SQLite does not wait for the lock that this change needs.
static bool use_write_ahead_log(Store *store, Diag *diag)
{
    int code = SQLITE_BUSY;
    for (int waited_ms = 0; code == SQLITE_BUSY && waited_ms < BUSY_TIMEOUT_MS;
         waited_ms += RETRY_MS) {
        if (waited_ms)
            sqlite3_sleep(RETRY_MS);
        code = sqlite3_exec(store->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    }
    return code == SQLITE_OK || store_fail(store, diag);
}

// A new store is laid out before the log is turned on, so that its header names it at once, and
// without waiting for the disk, since it holds nothing yet.
static bool prepare(Store *store, StoreMode mode, Diag *diag)
{
    int64_t version = 0;
    bool is_current = false;
    if (!check_header(store, diag) || !read_version(store, &version, diag) ||
        !store_is_current(store, version, &is_current, diag))
        return false;
    if (version == 0 && mode != STORE_WRITE)
        return diag_invalid(diag, (Site){store->path, 0}, "the store is empty");
    return (version > 0 || store_script(store, "PRAGMA synchronous = OFF", diag)) &&
           (is_current || bring_up_to_date(store, mode, diag)) &&
           (mode != STORE_WRITE || use_write_ahead_log(store, diag)) &&
           store_script(store, "PRAGMA synchronous = NORMAL", diag);
}

// Returns the errno that says why no file can be made beside this one, or 0.
static int folder_refusal(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *folder = mem_printf("%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    const int cause = access(folder, W_OK) == 0 ? 0 : errno;
    free(folder);
    return cause;
}

// A store in a folder that we may not write can have no log beside it, and is read as it stands.
static bool is_frozen(const char *path)
{
    char *log = mem_printf("%s-wal", path);
    const bool frozen = folder_refusal(path) && access(log, F_OK) != 0;
    free(log);
    return frozen;
}

// The path is given as a URI, so that none has a special meaning to SQLite.
static bool connect(Store *store, StoreMode mode, Diag *diag)
{
    Text uri = {0};
    text_printf(&uri, "file:%s", store->path[0] == '/' ? "//" : "./");
    for (const char *c = store->path; *c; c++)
        text_printf(&uri, strchr("%?#", *c) ? "%%%02X" : "%c", *c);
    if (mode != STORE_WRITE && is_frozen(store->path))
        text_printf(&uri, "?immutable=1");
    const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE |
                      (mode == STORE_WRITE ? SQLITE_OPEN_CREATE : 0);
    const int code = sqlite3_open_v2(text_string(&uri), &store->db, flags, NULL);
    VEC_FREE(&uri);
    if (code != SQLITE_OK)
        return store_fail(store, diag);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    return true;
}

static bool check_path(const char *path, StoreMode mode, Diag *diag)
{
    struct stat status;
    const Site site = {path, 0};
    if (!*path)
        return diag_invalid(diag, NO_SITE, "the store's name is empty");
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) ||
               diag_invalid(diag, site, "this is not a file, so it cannot be a store");
    if (mode != STORE_WRITE && errno == ENOENT)
        return diag_invalid(diag, site, "there is no such store; `cubesim run` makes one");
    const int cause = folder_refusal(path);
    return !cause || diag_invalid(diag, site, "cannot make the store: %s; name another with --db",
                                  strerror(cause));
}

void store_skip_statistics(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
}

Store *store_open(const char *path, StoreMode mode, Diag *diag)
{
    if (!check_path(path, mode, diag))
        return NULL;
    Store *store = store_new(path);
    if (connect(store, mode, diag) && prepare(store, mode, diag))
        return store;
    if (store->db)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    store_close(store);
    return NULL;
}

Store *store_open_in_memory(Diag *diag)
{
    Store *store = store_new(":memory:");
    if ((sqlite3_open(store->path, &store->db) == SQLITE_OK || store_fail(store, diag)) &&
        upgrade(store, diag))
        return store;
    store_close(store);
    return NULL;
}
