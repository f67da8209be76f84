#include "driver/sweep/key.h"

#include "base/file.h"
#include "base/map.h"
#include "driver/sweep/trial.h"
#include "traces/runs.h"

#include <inttypes.h>
#include <xxhash.h>

enum { MAX_TRACES = 8 }; // of one kernel with one folder of inputs, in search of one that succeeds

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text) + 1, hash);
}

// A stored run counts by its uid, which stays the same when a merge gives it another id.
static uint64_t hash_cell(uint64_t hash, const Configs *configs, const char *text)
{
    const NamedSource *kernel = names_stored_run(text) ? configs_find_kernel(configs, text) : NULL;
    return hash_text(hash, kernel ? kernel->source->run_uid : text);
}

static uint64_t hash_configs(const Configs *configs)
{
    const CsvTable *csv = &configs->csv;
    uint64_t hash = hash_cell(0, configs, configs->default_kernel ? configs->default_kernel : "");
    for (size_t column = 0; column < csv->column_count; column++) {
        hash = hash_text(hash, csv->header.cells[column]);
        VEC_EACH (row, &csv->rows)
            hash = hash_cell(hash, configs, row->cells[column]);
    }
    VEC_EACH (axis, &configs->axes) {
        hash = hash_text(hash_text(hash, ""), axis->name);
        VEC_EACH (alternative, &axis->alternatives)
            hash = hash_cell(hash, configs, *alternative);
    }
    return hash;
}

// Hashes the files that a setting names. A bundled name is no file, and adds nothing.
static uint64_t hash_files(uint64_t hash, const Configs *configs, const char *setting)
{
    Texts paths = configs_values(configs, setting);
    VEC_EACH (path, &paths) {
        Text bytes = {0};
        if (is_path(*path) && file_read(*path, "file", GIB, &bytes, &(Diag){0}))
            hash = XXH3_64bits_withSeed(bytes.items, bytes.count, hash);
        VEC_FREE(&bytes);
    }
    VEC_FREE(&paths);
    return hash;
}

// A script of the user's may require modules, and a model has its family.
static bool reads_other_files(const Configs *configs, const char *name)
{
    const NamedSource *kernel = configs_find_kernel(configs, name);
    return kernel && kernel->source->is_script && !kernel->is_bundled && !kernel->source->run_uid;
}

// Only tracing tells which modules and input files a kernel reads; a run's key then covers them.
// `traces` counts the tries for each kernel and folder.
static uint64_t hash_traced(uint64_t hash, const Configs *configs, const Settings *cells,
                            const RunOptions *options, Map *traces)
{
    const char *kernel = settings_text(cells, "kernel", ""),
               *inputs = settings_text(cells, "inputs", "");
    if (!*inputs && !reads_other_files(configs, kernel))
        return hash;
    const uint64_t pair = hash_text(hash_text(0, kernel), inputs);
    uint32_t *tries = map_entry(traces, &pair, sizeof pair);
    if (*tries == MAX_TRACES)
        return hash;
    const RunOptions timing = {
        .timing_only = true, .store_path = options->store_path, .supervisor = options->supervisor};
    const ShortText key = trial_run_key(configs, cells, &timing);
    *tries = *key.text ? MAX_TRACES : *tries == NO_INDEX ? 1 : *tries + 1;
    return *key.text ? hash_text(hash, key.text) : hash;
}

ShortText sweep_key(SweepKind kind, const Configs *configs, const RunOptions *options)
{
    uint64_t hash = hash_configs(configs);
    // These decide whether some rows fail.
    const int32_t manner[] = {(int32_t)options->aim, options->timing_only};
    hash = XXH3_64bits_withSeed(manner, sizeof manner, hash);
    hash = hash_files(hash, configs, "kernel");
    hash = hash_files(hash, configs, "chip");
    Map traces = {0};
    for (int64_t index = 0; index < configs->count; index++) {
        Settings cells = {0};
        configs_cells(configs, index, &cells);
        hash = hash_traced(hash, configs, &cells, options, &traces);
        settings_free(&cells);
    }
    map_free(&traces);
    for (size_t i = 0; i < options->binding_count; i++)
        hash = hash_text(hash_text(hash, options->bindings[i].tensor),
                         binding_hash(&options->bindings[i]).text);
    return short_printf("%s%s%s%s/%016" PRIx64 "/%s", sweep_kind_names[kind],
                        options->check ? "+check" : "", options->golden_dir ? "+golden" : "",
                        options->strict ? "+strict" : "", hash, cubesim_build_text);
}
