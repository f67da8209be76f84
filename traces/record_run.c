// Storing what a run was made from, and how it ended.
#include "traces/inserter.h"
#include "traces/record_result.h"

static bool add_heading(Store *store, const RunRecord *record, const char *chip, int64_t *run_id,
                        Diag *diag)
{
    const RunOrigin *origin = record->origin;
    const Settings *settings = origin->resolved;
    return store_insert(
        store,
        "INSERT INTO runs (uid, key, command, version, build, kernel, \"case\", chip, chip_key,"
        " sched, l2, has_values, has_tasks, has_timeline, status, error)"
        " VALUES (lower(hex(randomblob(16))), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        CELLS(text_cell(record->key), text_cell(record->command), text_cell(origin->version),
              text_cell(origin->build), text_cell(settings_text(settings, "kernel", "")),
              text_cell(settings_text(settings, "case", NULL)), text_cell(origin->chip->name),
              text_cell(chip), text_cell(scheduler_names[record->program->scheduler]),
              text_cell(settings_text(settings, "l2", "cold")), integer_cell(record->has_values),
              integer_cell(record->has_tasks), integer_cell(record->has_timeline),
              text_cell(record->result ? "ok" : "fault"), text_cell(record->error)),
        run_id, diag);
}

static bool add_metrics(Store *store, int64_t run_id, const Metrics *metrics, Diag *diag)
{
    Inserter rows = inserter_open(store, "metrics", run_id, diag);
    for (Metric metric = METRIC_RUN_ID + 1; metric < METRIC_COUNT; metric++)
        insert_cell(&rows, metric_table[metric].name, metrics->value[metric]);
    inserter_end_row(&rows);
    return inserter_close(&rows);
}

static bool add_settings(Store *store, int64_t run_id, const RunRecord *record, Diag *diag)
{
    const Settings *resolved = record->origin->resolved;
    Inserter rows = inserter_open(store, "settings", run_id, diag);
    VEC_EACH (setting, &resolved->list) {
        insert_integer(&rows, "position", setting - resolved->list.items);
        insert_text(&rows, "name", setting->name);
        insert_text(&rows, "value", setting->text);
        insert_integer(&rows, "given", settings_find(record->given, setting->name) != NULL);
        inserter_end_row(&rows);
    }
    return inserter_close(&rows);
}

static bool add_chip(Store *store, const Chip *chip, const char *key, Diag *diag)
{
    int64_t is_known = 0;
    if (!store_integer(store, "SELECT 1 FROM chip_figures WHERE chip_key = ?",
                       CELLS(text_cell(key)), &is_known, diag))
        return false;
    Inserter rows = inserter_open(store, "chip_figures", 0, diag);
    for (uint32_t i = 0; !is_known && i < chip_figure_count(); i++) {
        const ChipFigure figure = chip_figure(chip, i);
        insert_text(&rows, "chip_key", key);
        insert_integer(&rows, "position", i);
        insert_text(&rows, "name", figure.name);
        insert_text(&rows, "value", figure.text.text);
        insert_text(&rows, "source", figure.source);
        inserter_end_row(&rows);
    }
    return inserter_close(&rows);
}

static bool add_sources(Store *store, int64_t run_id, const RunOrigin *origin, Diag *diag)
{
    VEC_EACH (source, origin->sources) {
        const ShortText hash = content_hash(source->text, strlen(source->text));
        if (!store_execute(store, "INSERT OR IGNORE INTO sources VALUES (?, ?)",
                           CELLS(text_cell(hash.text), text_cell(source->text)), diag) ||
            !store_execute(store, "INSERT INTO run_sources VALUES (?, ?, ?, ?)",
                           CELLS(integer_cell(run_id),
                                 integer_cell(source - origin->sources->items),
                                 text_cell(source->name), text_cell(hash.text)),
                           diag))
            return false;
    }
    return true;
}

static bool add_inputs(Store *store, int64_t run_id, const RunOrigin *origin, Diag *diag)
{
    Inserter rows = inserter_open(store, "inputs", run_id, diag);
    VEC_EACH (input, origin->inputs) {
        int64_t is_known = 0;
        if (input->size_bytes >= SHARED_CONTENTS_BYTES && !input->path &&
            !store_integer(store,
                           "SELECT 1 FROM inputs"
                           " WHERE hash = ? AND path IS NULL AND contents IS NOT NULL",
                           CELLS(text_cell(input->hash)), &is_known, diag)) {
            inserter_close(&rows);
            return false;
        }
        insert_text(&rows, "tensor", input->tensor);
        insert_text(&rows, "path", input->path);
        insert_text(&rows, "hash", input->hash);
        insert_cell(&rows, "contents",
                    blob_cell(is_known ? NULL : input->contents, input->size_bytes));
        inserter_end_row(&rows);
    }
    return inserter_close(&rows);
}

static bool add_checks(Store *store, int64_t run_id, const RunRecord *record, Diag *diag)
{
    Inserter rows = inserter_open(store, "checks", run_id, diag);
    for (uint32_t i = 0; i < record->check_count; i++) {
        const CheckRecord *check = &record->checks[i];
        insert_integer(&rows, "position", i);
        insert_text(&rows, "tensor", check->tensor);
        insert_text(&rows, "golden", check->golden);
        insert_integer(&rows, "passed", check->passed);
        insert_cell(&rows, "max_error", real_cell(check->max_error));
        insert_text(&rows, "detail", check->detail);
        insert_text(&rows, "location", check->location);
        insert_integer(&rows, "is_probe", check->is_probe);
        inserter_end_row(&rows);
    }
    return inserter_close(&rows);
}

static bool add_warnings(Store *store, int64_t run_id, const RunRecord *record, Diag *diag)
{
    Inserter rows = inserter_open(store, "run_warnings", run_id, diag);
    for (uint32_t i = 0; i < record->warning_count; i++) {
        insert_integer(&rows, "position", i);
        insert_text(&rows, "text", record->warnings[i]);
        inserter_end_row(&rows);
    }
    return inserter_close(&rows);
}

static bool add_controls(Store *store, int64_t run_id, const RunRecord *record, Diag *diag)
{
    if (record->controls.count == 0)
        return true;
    Inserter rows = inserter_open(store, "controls", run_id, diag);
    VEC_EACH (control, &record->controls) {
        insert_integer(&rows, "position", control - record->controls.items);
        insert_text(&rows, "family", control->family);
        insert_text(&rows, "place", control->place);
        insert_text(&rows, "label", control->label);
        insert_text(&rows, "file", control->site.file);
        insert_integer(&rows, "line", control->site.line);
        insert_text(&rows, "vec_tile", control->vec_tile.text);
        insert_integer(&rows, "splits_k", control->splits_k);
        inserter_end_row(&rows);
    }
    return inserter_close(&rows);
}

bool store_add_run(Store *store, const RunRecord *record, int64_t *run_id, Diag *diag)
{
    const RunOrigin *origin = record->origin;
    const ShortText chip = chip_key(origin->chip, true);
    if (!store_begin(store, diag))
        return false;
    const bool ok =
        add_heading(store, record, chip.text, run_id, diag) &&
        add_metrics(store, *run_id, record->metrics, diag) &&
        add_settings(store, *run_id, record, diag) &&
        add_chip(store, origin->chip, chip.text, diag) &&
        add_sources(store, *run_id, origin, diag) && add_inputs(store, *run_id, origin, diag) &&
        add_checks(store, *run_id, record, diag) && add_warnings(store, *run_id, record, diag) &&
        add_controls(store, *run_id, record, diag) &&
        (!record->result || store_add_result(store, *run_id, record, diag));
    return store_end(store, ok, diag);
}
