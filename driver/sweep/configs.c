#include "driver/sweep/configs.h"

#include "base/csv/read.h"
#include "base/map.h"
#include "driver/run/source/formats.h"
#include "driver/run/source/open.h"
#include "driver/sweep/profile/msprof.h"
#include "traces/runs.h"
#include "traces/sweeps.h"

#include <inttypes.h>

// Respells a header cell our way: "Out Dtype" is out_dtype. What follows a dot may be a user's
// label or tensor, so it keeps its case unless the part before the dot shows a recased header.
static ShortText plain_name(const char *header)
{
    ShortText name = short_printf("%s", header);
    text_lower(name.text);
    const size_t dot = strcspn(name.text, ".");
    const bool is_figure = chip_find_figure(name.text) != NO_INDEX;
    if (name.text[dot] && !is_figure && strncmp(name.text, header, dot) == 0)
        return short_printf("%s", header);
    for (size_t i = 0; i < dot; i++)
        if (name.text[i] == ' ' || name.text[i] == '-')
            name.text[i] = '_';
    return text_equal(name.text, "layer_name") ? (ShortText){"layer"} : name;
}

// Returns the parameter's own spelling, or NULL if no kernel loaded so far has one of that name.
static const char *find_param(const Configs *configs, const char *header)
{
    const ShortText plain = plain_name(header);
    const char *in_other_case = NULL;
    VEC_EACH (kernel, &configs->kernels) {
        const KernelParam *exact = signature_find_param(kernel->source->signature, header);
        if (exact)
            return exact->name;
        VEC_EACH (param, &kernel->source->signature->params)
            if (!in_other_case && text_equal_any_case(param->name, plain.text))
                in_other_case = param->name;
    }
    return in_other_case;
}

static bool is_result(const Configs *configs, const char *name)
{
    return column_role(name) == COLUMN_RESULT &&
           !(column_yields(name) && find_param(configs, name));
}

static bool is_known(const void *context, const char *header)
{
    const ShortText name = plain_name(header);
    return column_role(name.text) != COLUMN_SETTING || is_common_setting(name.text) ||
           find_param(context, header) || msprof_is_text_column(header);
}

static bool is_text(const void *context, const char *header)
{
    (void)context;
    return column_is_text(plain_name(header).text) || msprof_is_text_column(header);
}

static bool read_csv(Configs *configs, const ConfigsRequest *request, Diag *diag)
{
    const char *path = request->csv_path;
    const CsvSchema schema = {.is_known = is_known,
                              .is_text = is_text,
                              .context = configs,
                              .max_rows = MAX_CONFIGS,
                              .encoding = request->encoding};
    if (!csv_read(path, &schema, &configs->csv, diag))
        return false;
    if (!configs->csv.rows.count)
        return diag_invalid(diag, (Site){path, configs->csv.header.line},
                            "there are no rows below the header");
    configs->is_profile = msprof_recognise(&configs->csv);
    return !configs->is_profile || msprof_convert(&configs->csv, &configs->profile, diag);
}

static bool add_axis(Configs *configs, const Setting *setting, Diag *diag)
{
    VEC_PUSH(&configs->axes, (GridAxis){.name = arena_string(&configs->arena, setting->name)});
    GridAxis *axis = &VEC_LAST(&configs->axes);
    for (const char *rest = setting->text;; rest++) {
        rest += strspn(rest, " ");
        const char *start = rest;
        for (int64_t depth = 0; *rest && (*rest != ',' || depth > 0); rest++)
            depth += (*rest == '[' || *rest == '{') - (*rest == ']' || *rest == '}');
        int length = (int)(rest - start);
        while (length && start[length - 1] == ' ')
            length--;
        if (!length)
            return diag_invalid(diag, NO_SITE,
                                "%s=%.200s: an alternative is empty; remove the spare comma",
                                setting->name, setting->text);
        VEC_PUSH(&axis->alternatives, arena_printf(&configs->arena, "%.*s", length, start));
        if (!*rest)
            return true;
    }
}

static const GridAxis *find_axis(const Configs *configs, const char *name)
{
    VEC_EACH (axis, &configs->axes)
        if (text_equal(axis->name, name))
            return axis;
    return NULL;
}

static void add_distinct(Texts *texts, Map *seen, const char *text)
{
    if (!text || !*text)
        return;
    uint32_t *entry = map_entry(seen, text, strlen(text));
    if (*entry == NO_INDEX)
        VEC_PUSH(texts, text);
    *entry = 0;
}

Texts configs_values(const Configs *configs, const char *name)
{
    Texts texts = {0};
    Map seen = {0};
    const GridAxis *axis = find_axis(configs, name);
    const uint32_t column = csv_column(&configs->csv, name);
    if (!axis && text_equal(name, "kernel"))
        add_distinct(&texts, &seen, configs->default_kernel);
    for (size_t i = 0; axis && i < axis->alternatives.count; i++)
        add_distinct(&texts, &seen, axis->alternatives.items[i]);
    for (size_t i = 0; !axis && column != NO_INDEX && i < configs->csv.rows.count; i++)
        add_distinct(&texts, &seen, configs->csv.rows.items[i].cells[column]);
    map_free(&seen);
    return texts;
}

const NamedSource *configs_find_kernel(const Configs *configs, const char *name)
{
    VEC_EACH (kernel, &configs->kernels)
        if (text_equal(kernel->name, name))
            return kernel;
    return NULL;
}

// A kernel that does not load is left for its rows to report. A stored run must be there already,
// or the sweep's own runs could come to bear its id.
static bool load_kernels(Configs *configs, const char *store_path, Diag *diag)
{
    Texts names = configs_values(configs, "kernel");
    VEC_EACH (name, &names) {
        if (configs_find_kernel(configs, *name))
            continue;
        Diag lenient = {.notice = diag->notice, .context = diag->context};
        Source *source = source_open(*name, store_path, names_stored_run(*name) ? diag : &lenient);
        if (source)
            VEC_PUSH(&configs->kernels, (NamedSource){.name = *name,
                                                      .source = source,
                                                      .is_bundled = is_bundled_kernel(*name)});
    }
    VEC_FREE(&names);
    return diag_ok(diag);
}

static bool check_no_result_varies(const Configs *configs, Diag *diag)
{
    VEC_EACH (axis, &configs->axes)
        if (is_result(configs, axis->name))
            return diag_invalid(diag, NO_SITE, "'%s' is a result, not a setting", axis->name);
    return true;
}

static bool check_some_kernel(const Configs *configs, Diag *diag)
{
    Texts names = configs_values(configs, "kernel");
    const bool any = names.count > 0;
    VEC_FREE(&names);
    return any ||
           diag_invalid(diag, (Site){configs->csv.path, 0},
                        "no kernel is named; give one, as in -D kernel=matmul, or a 'kernel' "
                        "column in a file of configurations");
}

// SCALE-Sim's other kind of list has these columns. A user's kernel may take them as parameters.
static bool check_not_convolutions(const Configs *configs, Diag *diag)
{
    const CsvTable *csv = &configs->csv;
    for (size_t column = 0; column < csv->column_count; column++) {
        const char *header = csv->header.cells[column];
        if (text_after(plain_name(header).text, "ifmap_") && !find_param(configs, header))
            return csv_refuse(
                csv, &csv->header, column, diag,
                "this file lists convolutions, and no kernel named here takes them. To time each "
                "as a matrix product, give matmul the columns m = the output's height * width, "
                "n = the number of filters, and k = the filter's height * width * channels");
    }
    return true;
}

static const char *column_name(Configs *configs, const char *header)
{
    const char *param = find_param(configs, header);
    return arena_string(&configs->arena, param ? param : plain_name(header).text);
}

static bool name_columns(Configs *configs, Diag *diag)
{
    const CsvTable *csv = &configs->csv;
    Map seen = {0};
    bool ok = true;
    for (uint32_t column = 0; ok && column < csv->column_count; column++) {
        const char *name = column_name(configs, csv->header.cells[column]);
        uint32_t *first = map_entry(&seen, name, strlen(name));
        if (*first != NO_INDEX)
            ok = csv_refuse(csv, &csv->header, column, diag,
                            "column %" PRIu32 " is also '%s'; remove one of them", *first, name);
        else if (find_axis(configs, name))
            diag_notice(diag, "the command line overrides column '%s' of %s", name, csv->path);
        *first = csv->positions[column];
        csv->header.cells[column] = name;
    }
    map_free(&seen);
    return ok;
}

static bool count_configs(Configs *configs, Diag *diag)
{
    configs->count = max_i64((int64_t)configs->csv.rows.count, 1);
    VEC_EACH (axis, &configs->axes)
        configs->count = mul_saturating(configs->count, (int64_t)axis->alternatives.count);
    if (configs->count > MAX_CONFIGS)
        return diag_invalid(
            diag, NO_SITE,
            "the sweep has %s%" PRId64 " configurations, over the limit of a million "
            "(%d); drop some alternatives, or let 'cubesim tune' search them",
            configs->count == INT64_MAX ? "more than " : "", configs->count, MAX_CONFIGS);
    return true;
}

bool configs_open(Configs *configs, const ConfigsRequest *request, Diag *diag)
{
    const char *kernel = request->kernel, *store_path = request->store_path;
    *configs = (Configs){0};
    configs->default_kernel = kernel ? arena_string(&configs->arena, kernel) : NULL;
    VEC_EACH (setting, &request->grid->list)
        if (!add_axis(configs, setting, diag))
            return false;
    // The kernels are also loaded before the file, as their parameters tell a header from a title.
    if (request->csv_path &&
        !(load_kernels(configs, store_path, diag) && read_csv(configs, request, diag)))
        return false;
    return load_kernels(configs, store_path, diag) && check_no_result_varies(configs, diag) &&
           check_not_convolutions(configs, diag) && check_some_kernel(configs, diag) &&
           count_configs(configs, diag) && name_columns(configs, diag);
}

static void add_row_cells(const Configs *configs, const CsvRow *row, Settings *cells)
{
    const CsvTable *csv = &configs->csv;
    for (size_t column = 0; column < csv->column_count; column++) {
        const char *name = csv->header.cells[column], *text = row->cells[column];
        // SCALE-Sim's lists spell a dense layer so.
        const bool dense = text_equal(name, "sparsity") && text_equal(text, "1:1");
        if (!column_is_text(name) && text_equal_any_case(text, "true"))
            text = "true";
        if (!column_is_text(name) && text_equal_any_case(text, "false"))
            text = "false";
        if (!is_result(configs, name))
            settings_set(cells, name, dense ? "" : text, (Site){csv->path, row->line});
    }
}

void configs_prefer_library(Configs *configs)
{
    VEC_EACH (kernel, &configs->kernels)
        kernel->prefers_library =
            kernel->is_bundled && signature_find_param(kernel->source->signature, "tiling");
}

void configs_set(Configs *configs, const char *name, const char *text)
{
    VEC_PUSH(&configs->axes, (GridAxis){.name = arena_string(&configs->arena, name)});
    VEC_PUSH(&VEC_LAST(&configs->axes).alternatives, arena_string(&configs->arena, text));
}

static void add_default_tiling(const Configs *configs, Settings *cells)
{
    VEC_EACH (kernel, &configs->kernels) {
        const bool is_own = text_equal(kernel->name, settings_text(cells, "kernel", ""));
        if (kernel->prefers_library && !*settings_text(cells, "tiling", ""))
            settings_set(cells, "tiling", is_own ? "library" : "", NO_SITE);
    }
}

void configs_cells(const Configs *configs, int64_t index, Settings *cells)
{
    int64_t points = configs->count / max_i64((int64_t)configs->csv.rows.count, 1);
    if (configs->csv.rows.count)
        add_row_cells(configs, &configs->csv.rows.items[index / points], cells);
    if (configs->default_kernel && !*settings_text(cells, "kernel", ""))
        settings_set(cells, "kernel", configs->default_kernel, NO_SITE);
    VEC_EACH (axis, &configs->axes) {
        index %= points;
        points /= (int64_t)axis->alternatives.count;
        settings_set(cells, axis->name, axis->alternatives.items[index / points], NO_SITE);
    }
    add_default_tiling(configs, cells);
}

void configs_lead_with(Configs *configs, int64_t index)
{
    for (size_t i = configs->axes.count; i-- > 0;) {
        const Texts *alternatives = &configs->axes.items[i].alternatives;
        const size_t chosen = (size_t)index % alternatives->count;
        const char *first = alternatives->items[0];
        alternatives->items[0] = alternatives->items[chosen];
        alternatives->items[chosen] = first;
        index /= (int64_t)alternatives->count;
    }
}

void configs_free(Configs *configs)
{
    csv_table_free(&configs->csv);
    profile_free(&configs->profile);
    VEC_EACH (axis, &configs->axes)
        VEC_FREE(&axis->alternatives);
    VEC_FREE(&configs->axes);
    VEC_EACH (kernel, &configs->kernels)
        source_free(kernel->source);
    VEC_FREE(&configs->kernels);
    arena_free(&configs->arena);
}
