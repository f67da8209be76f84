#include "driver/run/source/open.h"

#include "driver/run/source/formats.h"
#include "driver/run/source/stored.h"
#include "traces/runs.h"

Source *source_open(const char *kernel, const char *store_path, Diag *diag)
{
    if (!names_stored_run(kernel))
        return source_read(kernel, diag);
    int64_t run_id = 0;
    Store *store = store_open(store_path ? store_path : DEFAULT_STORE_PATH, STORE_READ, diag);
    Source *source = store && store_find_run(store, kernel, &run_id, diag)
                         ? stored_source_open(store, run_id, diag)
                         : NULL;
    store_close(store);
    return source;
}
