#include "driver/run/source/stored.h"

#include "driver/run/shared_device.h"
#include "driver/run/source/formats.h"
#include "driver/run/source/kinds.h"
#include "frontend/graph/overrides.h"
#include "traces/runs.h"

#include <inttypes.h>

typedef struct {
    Source source;
    Source *original; // made from the stored texts
    int64_t run_id;
    Settings given, resolved;
    Chip chip;
    InputRecords inputs;
    Arena arena;
} StoredSource;

// ---- Laying new settings over the stored ones

// Returns NULL if `given` names no case, or one that the kernel lacks.
static const KernelCase *new_case(const StoredSource *stored, const Settings *given)
{
    VEC_EACH (entry, &stored->source.signature->cases)
        if (text_equal(entry->name, settings_text(given, "case", "")))
            return entry;
    return NULL;
}

// A setting for all labels, such as `cube_tile`, also replaces the stored one for each label.
static bool replaces(const Settings *settings, const char *stored_name)
{
    VEC_EACH (setting, &settings->list) {
        const char *rest = text_after(stored_name, setting->name);
        if (rest && (!*rest || (*rest == '.' && is_override_name(setting->name))))
            return true;
    }
    return false;
}

static bool followed_other_launches(const StoredSource *stored)
{
    return text_equal(settings_text(&stored->resolved, "l2", ""), L2_INHERITED);
}

// What `auto` came to may not suit the new settings, so it is settled again.
static bool was_settled(const StoredSource *stored, const char *name)
{
    const KernelParam *param = signature_find_param(stored->source.signature, name);
    return param && text_equal(param->text, "auto") && !settings_find(&stored->given, name);
}

// Tells whether a stored setting still holds. A new case takes the place of the old one, and with
// it of every default: what remains is what the user gave and the new case does not set.
static bool is_inherited(const StoredSource *stored, const Settings *given, const char *name)
{
    if (text_equal(name, "kernel"))
        return true;
    if (replaces(given, name) || was_settled(stored, name) ||
        (text_equal(name, "l2") && followed_other_launches(stored)))
        return false;
    const KernelCase *chosen = new_case(stored, given);
    return !settings_find(given, "case") ||
           (settings_find(&stored->given, name) && !(chosen && replaces(&chosen->settings, name)));
}

static Settings overlay(const StoredSource *stored, const Settings *defaults, const Settings *given)
{
    Settings settings = {0};
    VEC_EACH (setting, &defaults->list)
        if (is_inherited(stored, given, setting->name) || settings_find(given, setting->name))
            settings_set(&settings, setting->name, setting->text, NO_SITE);
    VEC_EACH (setting, &given->list)
        if (!text_equal(setting->name, "kernel"))
            settings_set(&settings, setting->name, setting->text, setting->origin);
    return settings;
}

// The stored figures serve unless another chip is named, or they hold changes that the old case
// made.
static bool keeps_chip(const StoredSource *stored, const Settings *given, const Settings *settings)
{
    const KernelCase *chosen = new_case(stored, given);
    if (settings_find(given, "chip") || (chosen && settings_find(&chosen->settings, "chip")))
        return false;
    VEC_EACH (setting, &stored->resolved.list) {
        const bool is_default =
            text_equal(setting->name, "chip") && text_equal(setting->text, DEFAULT_CHIP);
        if (is_chip_setting(setting->name) && !is_default &&
            !settings_find(settings, setting->name))
            return false;
    }
    return true;
}

static bool is_changed(const StoredSource *stored, const Setup *setup, const char *name)
{
    return !text_equal(settings_text(&stored->resolved, name, ""),
                       settings_text(&setup->resolved, name, ""));
}

// A script may make its integer inputs from its parameters, the chip and the seed. Once one of
// those changes, the stored contents would hide the change.
static bool must_generate_again(const StoredSource *stored, const Setup *setup)
{
    bool changed = is_changed(stored, setup, "seed");
    VEC_EACH (setting, &setup->resolved.list)
        if (is_chip_setting(setting->name) ||
            signature_find_param(stored->source.signature, setting->name))
            changed |= is_changed(stored, setup, setting->name);
    return changed && stored->source.is_script;
}

static void inherit_inputs(const StoredSource *stored, const Settings *given, Setup *setup)
{
    const bool has_new_files =
        settings_find(given, "inputs") || is_changed(stored, setup, "inputs");
    const bool generates_again = must_generate_again(stored, setup);
    setup->inputs_are_stored = !has_new_files;
    VEC_EACH (input, &stored->inputs) {
        const bool was_generated = !input->hash;
        if (was_generated ? !generates_again : input->contents || !has_new_files)
            VEC_PUSH(&setup->stored_inputs, *input);
    }
}

// Every resolved setting is given again, in case our own defaults have changed since.
static bool resolve(Source *source, const Settings *given, const Chip *chip, Setup *setup,
                    Diag *diag)
{
    const StoredSource *stored = (const StoredSource *)source;
    Settings settings = overlay(stored, &stored->resolved, given);
    if (followed_other_launches(stored) && !settings_find(given, "l2"))
        diag_notice(diag,
                    "run %" PRId64 " found L2 as earlier launches had left it; alone it starts "
                    "cold, unless you give --l2 warm",
                    stored->run_id);
    if (!chip && keeps_chip(stored, given, &settings))
        chip = &stored->chip;
    const bool ok = source_resolve(stored->original, &settings, chip, setup, diag);
    settings_free(&settings);
    settings_free(&setup->given);
    setup->given = overlay(stored, &stored->given, given);
    inherit_inputs(stored, given, setup);
    return ok;
}

// ---- What the original does

static bool trace(Source *source, const BuildRequest *request, KernelTrace *traced, Diag *diag)
{
    return source_trace(((StoredSource *)source)->original, request, traced, diag);
}

static void explain_fault(const Source *source, const Setup *setup, Diag *diag)
{
    source_explain_fault(((const StoredSource *)source)->original, setup, diag);
}

// The settings follow the text, whose first line may tell its format.
static void print(const Source *source, FILE *out)
{
    const StoredSource *stored = (const StoredSource *)source;
    Text line = {0};
    source_print(stored->original, out);
    fputc('\n', out);
    text_printf(&line,
                "Run %" PRId64 " had these settings, which are the defaults of run:%" PRId64 ":",
                stored->run_id, stored->run_id);
    print_comment(source, &line, out);
    VEC_EACH (setting, &stored->resolved.list) {
        text_printf(&line, "  %s=%s", setting->name, setting->text);
        print_comment(source, &line, out);
    }
}

static void release(Source *source)
{
    StoredSource *stored = (StoredSource *)source;
    source_free(stored->original);
    settings_free(&stored->given);
    settings_free(&stored->resolved);
    VEC_FREE(&stored->inputs);
    arena_free(&stored->arena);
}

static const SourceKind stored_kind = {.resolve = resolve,
                                       .trace = trace,
                                       .explain_fault = explain_fault,
                                       .print = print,
                                       .release = release};

// ---- Reading the store

// Returns NULL for a null.
static const char *keep_text(Arena *arena, Cell cell)
{
    if (cell.kind != CELL_TEXT && cell.kind != CELL_BLOB)
        return NULL;
    return memcpy(arena_alloc(arena, cell.size_bytes + 1, 1), cell.text, cell.size_bytes);
}

static bool read_original(StoredSource *stored, Store *store, Diag *diag)
{
    KernelSources texts = {0};
    Arena arena = {0};
    Query query = query_open(store,
                             "SELECT name, text FROM run_sources JOIN sources USING (hash)"
                             " WHERE run_id = ? ORDER BY position",
                             CELLS(integer_cell(stored->run_id)), diag);
    while (query_next(&query))
        VEC_PUSH(&texts, (KernelSource){arena_string(&arena, cell_text(query_cell(&query, 0))),
                                        arena_string(&arena, cell_text(query_cell(&query, 1)))});
    if (query_close(&query) && texts.count)
        stored->original = source_restore(&texts, diag);
    else
        diag_invalid(diag, (Site){store_path(store), 0},
                     "run %" PRId64 " has no source text: its graph was built in C, with a cubesim "
                     "that kept no log of the calls. Save it again with this one",
                     stored->run_id);
    VEC_FREE(&texts);
    arena_free(&arena);
    return stored->original != NULL;
}

static bool read_figure_sources(Chip *chip, Store *store, int64_t run_id, Diag *diag)
{
    Query query = query_open(
        store, "SELECT name, source FROM runs JOIN chip_figures USING (chip_key) WHERE id = ?",
        CELLS(integer_cell(run_id)), diag);
    while (query_next(&query)) {
        const uint32_t figure = chip_find_figure(cell_text(query_cell(&query, 0)));
        if (figure != NO_INDEX)
            snprintf(chip->sources[figure], sizeof chip->sources[figure], "%s",
                     cell_text(query_cell(&query, 1)));
    }
    return query_close(&query);
}

// A figure that is newer than the store is left as the bundled chip of that name has it.
static bool read_chip(Chip *chip, const char *name, Store *store, int64_t run_id, Diag *diag)
{
    Settings figures = {0};
    const bool ok = store_read_chip(store, run_id, &figures, diag) &&
                    chip_load(chip, chip_is_bundled(name) ? name : DEFAULT_CHIP, &figures, diag) &&
                    read_figure_sources(chip, store, run_id, diag);
    snprintf(chip->name, sizeof chip->name, "%s", name);
    settings_free(&figures);
    return ok;
}

static bool read_heading(StoredSource *stored, Store *store, Diag *diag)
{
    Table run = {0};
    const bool ok = store_table(store, "SELECT uid, chip FROM runs WHERE id = ?",
                                CELLS(integer_cell(stored->run_id)), &run, diag) &&
                    read_chip(&stored->chip, cell_text(table_get(&run, 0, "chip")), store,
                              stored->run_id, diag);
    stored->source.run_uid = keep_text(&stored->arena, table_get(&run, 0, "uid"));
    table_free(&run);
    return ok;
}

static bool read_inputs(StoredSource *stored, Store *store, Diag *diag)
{
    Query query = query_open(
        store,
        "SELECT tensor, path, hash, coalesce(contents, (SELECT contents FROM inputs"
        "   WHERE hash = own.hash AND own.path IS NULL AND path IS NULL AND contents IS NOT NULL))"
        " FROM inputs AS own WHERE run_id = ? ORDER BY tensor",
        CELLS(integer_cell(stored->run_id)), diag);
    while (query_next(&query)) {
        const Cell contents = query_cell(&query, 3);
        const InputRecord input = {
            .tensor = arena_string(&stored->arena, cell_text(query_cell(&query, 0))),
            .path = keep_text(&stored->arena, query_cell(&query, 1)),
            .hash = keep_text(&stored->arena, query_cell(&query, 2)),
            .contents = keep_text(&stored->arena, contents),
            .size_bytes = contents.kind == CELL_BLOB ? contents.size_bytes : 0,
        };
        VEC_PUSH(&stored->inputs, input);
    }
    return query_close(&query);
}

Source *stored_source_open(Store *store, int64_t run_id, Diag *diag)
{
    StoredSource *stored = MEM_NEW(StoredSource, 1);
    stored->run_id = run_id;
    if (read_original(stored, store, diag))
        stored->source = *stored->original;
    stored->source.kind = &stored_kind;
    if (stored->original &&
        store_read_settings(store, run_id, SETTINGS_GIVEN, &stored->given, diag) &&
        store_read_settings(store, run_id, SETTINGS_RESOLVED, &stored->resolved, diag) &&
        read_heading(stored, store, diag) && read_inputs(stored, store, diag))
        return &stored->source;
    source_free(&stored->source);
    return NULL;
}
