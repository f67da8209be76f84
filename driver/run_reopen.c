// A run made again from what the store kept of it.
#include "driver/run_state.h"
#include "traces/runs.h"

#include <inttypes.h>
#include <unistd.h>

// NULL for a null.
static const char *keep_text(Run *run, Cell cell)
{
    if (cell.kind != CELL_TEXT && cell.kind != CELL_BLOB)
        return NULL;
    char *copy = arena_alloc(&run->arena, cell.size_bytes + 1, 1);
    return memcpy(copy, cell.text, cell.size_bytes);
}

// A figure that is newer than the store is left as the default chip has it.
static bool restore_chip(Run *run, Store *store, int64_t run_id, Diag *diag)
{
    Table heading = {0};
    Settings figures = {0};
    const bool ok = store_table(store, "SELECT chip FROM runs WHERE id = ?",
                                CELLS(integer_cell(run_id)), &heading, diag) &&
                    store_read_chip(store, run_id, &figures, diag) &&
                    chip_load(&run->chip, DEFAULT_CHIP, &figures, diag);
    snprintf(run->chip.name, sizeof run->chip.name, "%s", cell_text(table_at(&heading, 0, 0)));
    table_free(&heading);
    settings_free(&figures);
    return ok;
}

// What shaped the program is bound, and keeps its record, as does a file that need not be read.
static void restore_input(Run *run, const InputRecord *input, const Diag *diag)
{
    if (input->contents)
        VEC_PUSH(&run->bindings, (Binding){input->tensor, input->contents, input->size_bytes});
    if (input->contents || run->options.timing_only)
        VEC_PUSH(&run->origin.inputs, *input);
    else if (input->path && access(input->path, R_OK) == 0)
        VEC_PUSH(&run->input_files, (TensorFile){input->tensor, input->path});
    else
        diag_notice(diag, "the stored run read '%s' from %s, which is not here", input->tensor,
                    input->path ? input->path : "memory");
}

static bool restore_inputs(Run *run, Store *store, int64_t run_id, Diag *diag)
{
    Query query = query_open(
        store, "SELECT tensor, path, hash, contents FROM inputs WHERE run_id = ? ORDER BY tensor",
        CELLS(integer_cell(run_id)), diag);
    while (query_next(&query)) {
        const Cell contents = query_cell(&query, 3);
        const InputRecord input = {
            .tensor = arena_string(&run->arena, cell_text(query_cell(&query, 0))),
            .path = keep_text(run, query_cell(&query, 1)),
            .hash = keep_text(run, query_cell(&query, 2)),
            .contents = keep_text(run, contents),
            .size_bytes = contents.kind == CELL_BLOB ? contents.size_bytes : 0,
        };
        restore_input(run, &input, diag);
    }
    return query_close(&query);
}

static bool read_sources(Run *run, Store *store, int64_t run_id, KernelSources *sources, Diag *diag)
{
    Query query = query_open(store,
                             "SELECT name, text FROM run_sources JOIN sources USING (hash)"
                             " WHERE run_id = ? ORDER BY position",
                             CELLS(integer_cell(run_id)), diag);
    while (query_next(&query))
        VEC_PUSH(sources,
                 (KernelSource){arena_string(&run->arena, cell_text(query_cell(&query, 0))),
                                arena_string(&run->arena, cell_text(query_cell(&query, 1)))});
    return query_close(&query) &&
           (sources->count > 0 ||
            diag_invalid(diag, (Site){store_path(store), 0},
                         "run %" PRId64 " has no source text: its graph was built in C", run_id));
}

Run *run_reopen(Store *store, int64_t run_id, const RunOptions *options, Diag *diag)
{
    Run *run = run_new(&(Settings){0}, options);
    run->is_reopened = true;
    KernelSources sources = {0};
    Settings typed = {0};
    // Every resolved setting is given again, in case our own defaults have changed since.
    if (store_read_settings(store, run_id, SETTINGS_GIVEN, &typed, diag) &&
        store_read_settings(store, run_id, SETTINGS_RESOLVED, &run->given, diag) &&
        restore_chip(run, store, run_id, diag) && restore_inputs(run, store, run_id, diag) &&
        read_sources(run, store, run_id, &sources, diag)) {
        run = run_open_sources(run, sources.items, sources.count, diag);
    } else {
        run_free(run);
        run = NULL;
    }
    if (run) {
        const Settings resolved = run->given;
        run->given = typed;
        typed = resolved;
    }
    settings_free(&typed);
    VEC_FREE(&sources);
    return run;
}
