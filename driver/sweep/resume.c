// The sweep's key covers its settings, its build, and the kernel and chip files that they name. It
// may miss a file that only some rows read, such as a module, an input, or a case's chip. So the
// stored runs are grouped by all that they read, and one row of each group is opened: if its key is
// still its run's, the whole group is settled.
#include "driver/sweep/resume.h"

#include "base/map.h"
#include "driver/run/source/formats.h"
#include "driver/sweep/trial.h"

// A kernel's inputs are listed even if they had no file, since one may have appeared.
static const char rows_sql[] =
    "SELECT r.position, r.status, r.error, runs.key, json_array("
    "  (SELECT group_concat(name || ' ' || hash) FROM run_sources WHERE run_id = runs.id),"
    "  (SELECT group_concat(tensor || ' ' || ifnull(hash, '')) FROM inputs WHERE run_id = runs.id),"
    "  (SELECT group_concat(tensor) FROM tensors"
    "   WHERE run_id = runs.id AND role IN ('input', 'inout')),"
    "  (SELECT value || ' ' || runs.chip_key FROM settings"
    "   WHERE run_id = runs.id AND name = 'chip' AND value GLOB '*[./]*'),"
    "  (SELECT group_concat(value) FROM sweep_cells c WHERE c.sweep_id = r.sweep_id"
    "   AND c.position = r.position AND name IN ('kernel', 'case', 'inputs')))"
    " FROM sweep_rows r LEFT JOIN runs ON runs.id = r.run_id"
    " WHERE sweep_id = ?1 AND r.position % ?3 = ?2";

enum { SQL_POSITION, SQL_STATUS, SQL_ERROR, SQL_RUN_KEY, SQL_FILES_READ };

typedef struct {
    const Configs *configs;
    const RunOptions *options;
    Map groups; // gives the RowState of the runs that read the same files
} Survey;

static bool still_has_key(const Survey *survey, int64_t position, const char *key)
{
    Settings cells = {0};
    configs_cells(survey->configs, position, &cells);
    const bool same = text_equal(trial_run_key(survey->configs, &cells, survey->options).text, key);
    settings_free(&cells);
    return same;
}

// Nothing records what a failed row read. A user's kernel may have lacked a module, or any kernel
// an input file, that is there by now.
static bool may_read_other_files(const Survey *survey, int64_t position)
{
    Settings cells = {0};
    configs_cells(survey->configs, position, &cells);
    const bool may = !is_bundled_kernel(settings_text(&cells, "kernel", "")) ||
                     *settings_text(&cells, "inputs", "");
    settings_free(&cells);
    return may;
}

static RowState state_of(Survey *survey, Query *row, int64_t position)
{
    const char *status = cell_text(query_cell(row, SQL_STATUS));
    if (text_equal(status, status_name(STATUS_OK))) {
        const char *files = cell_text(query_cell(row, SQL_FILES_READ));
        uint32_t *state = map_entry(&survey->groups, files, strlen(files));
        if (*state == NO_INDEX)
            *state = still_has_key(survey, position, cell_text(query_cell(row, SQL_RUN_KEY)))
                         ? ROW_SETTLED_OK
                         : ROW_OPEN;
        return *state;
    }
    if (may_blame_memory(cell_text(query_cell(row, SQL_ERROR))) ||
        may_read_other_files(survey, position))
        return ROW_OPEN;
    return text_equal(status, status_name(STATUS_FAULT)) ? ROW_SETTLED_FAULT : ROW_SETTLED_ILLEGAL;
}

bool find_settled_rows(const Configs *configs, int64_t sweep_id, Shard shard,
                       const RunOptions *options, Store *store, RowState *states, Diag *diag)
{
    // Golden files are in no key, so a comparison with them is always made afresh.
    if (options->golden_dir)
        return true;
    Survey survey = {.configs = configs, .options = options};
    Query rows = query_open(
        store, rows_sql,
        CELLS(integer_cell(sweep_id), integer_cell(shard.index), integer_cell(shard.count)), diag);
    while (!run_is_cancelled(options) && query_next(&rows)) {
        const int64_t position = cell_integer(query_cell(&rows, SQL_POSITION));
        if (position >= 0 && position < configs->count)
            states[position / shard.count] = state_of(&survey, &rows, position);
    }
    map_free(&survey.groups);
    return query_close(&rows);
}
