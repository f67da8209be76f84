#include "reports/verdict/edits.h"

#include "base/tensor/tensor.h"
#include "traces/runs.h"

#include <inttypes.h>

enum { CUBE_EXTENTS = 6 };

// A scheduler's place here is PyPTO's device_sched_mode.
static const char *const schedulers[] = {"fifo", "l2-affinity", "fair", "l2-affinity+fair"};

// PyPTO's name for an option, and the dictionary that takes it.
typedef struct {
    const char *family, *dictionary, *key;
    bool is_merge_map;
} Keyword;

static const Keyword keywords[] = {
    {"opt.cube_l1_reuse", "pass_options", "cube_l1_reuse_setting", true},
    {"opt.cube_nbuffer", "pass_options", "cube_nbuffer_setting", true},
    {"opt.vec_nbuffer", "pass_options", "vec_nbuffer_setting", true},
    {"opt.mg_copyin_upper_bound", "pass_options", "mg_copyin_upper_bound", false},
    {"opt.sg_parallel_num", "pass_options", "pg_parallel_lower_bound", false},
    {"opt.sg_pg_lower_bound", "pass_options", "pg_lower_bound", false},
    {"opt.copyout_resolve_coalescing", "pass_options", "copyout_resolve_coalescing", false},
    {"opt.stitch_function_max_num", "runtime_options", "stitch_function_max_num", false},
    {"opt.device_sched_parallelism", "runtime_options", "device_sched_parallelism", false},
    {"opt.max_workspace_kb", "runtime_options", "max_workspace_kb", false},
    {"opt.combine_axis", "operation_options", "combine_axis", false},
};

bool controls_read(Store *store, int64_t run_id, Table *controls, Diag *diag)
{
    return store_table(store,
                       "SELECT * FROM controls WHERE run_id = ?1"
                       " ORDER BY position > 0, file, line, family, position",
                       CELLS(integer_cell(run_id)), controls, diag);
}

static const char *text_at(const Table *controls, size_t row, const char *column)
{
    return cell_text(table_field(controls, row, column));
}

static bool is_same_place(const Table *controls, size_t a, size_t b)
{
    return text_equal(text_at(controls, a, "file"), text_at(controls, b, "file")) &&
           table_field(controls, a, "line").integer == table_field(controls, b, "line").integer;
}

Places controls_governing(const Table *controls, const char *family, const char *label,
                          const char *vec_tile)
{
    Places all = {0}, stating = {0};
    for (size_t row = 0; row < controls->rows.count; row++) {
        if (!text_equal(text_at(controls, row, "family"), family) ||
            !text_equal(text_at(controls, row, "label"), label))
            continue;
        VEC_PUSH(&all, text_at(controls, row, "place"));
        const char *rest = text_after(text_at(controls, row, "vec_tile"), vec_tile);
        if (text_equal(family, "vec_tile") && rest && (!*rest || *rest == 'x'))
            VEC_PUSH(&stating, VEC_LAST(&all));
    }
    if (stating.count == 0)
        return all;
    VEC_FREE(&all);
    return stating;
}

static void begin_line(const Table *controls, size_t row, Text *lines)
{
    text_printf(lines, "%s:%" PRId64 ": ", text_at(controls, row, "file"),
                cell_integer(table_field(controls, row, "line")));
}

// PyPTO refuses a tile with fewer extents than an op has axes, so the call keeps its surplus ones.
static void write_vec_tile(const char *tile, const char *stated, Text *lines)
{
    int64_t extents[MAX_RANK];
    size_t stated_count = 0, count = 0;
    parse_integer_list(stated, extents, MAX_RANK, &stated_count);
    parse_integer_list(tile, extents, MAX_RANK, &count);
    text_printf(lines, "pypto.set_vec_tile_shapes(");
    for (size_t i = 0; i < count || i < stated_count; i++)
        text_printf(lines, "%s%" PRId64, i ? ", " : "", extents[i]);
    text_printf(lines, ")");
}

static void write_cube_tile(const char *tile, bool splits_k, Text *lines)
{
    int64_t extents[CUBE_EXTENTS] = {0};
    size_t count = 0;
    parse_integer_list(tile, extents, CUBE_EXTENTS, &count);
    const size_t each = count == CUBE_EXTENTS ? 2 : 1;
    text_printf(lines, "pypto.set_cube_tile_shapes(");
    for (size_t i = 0; i < count; i += each)
        text_printf(lines, "%s[%" PRId64 ", %" PRId64 "]", i ? ", " : "", extents[i],
                    extents[i + each - 1]);
    text_printf(lines, "%s)", splits_k ? ", enable_split_k=True" : "");
}

static void write_option(const Keyword *keyword, const char *value, bool in_decorator, Text *lines)
{
    ShortText spelt = short_printf("%s", value);
    if (keyword->is_merge_map)
        spelt = text_equal(value, "0") ? (ShortText){"{}"} : short_printf("{-1: %s}", value);
    if (text_equal(keyword->family, "opt.combine_axis"))
        spelt = short_printf("%s", text_equal(value, "0") ? "False" : "True");
    // Without the key -2, PyPTO merges only vector subgraphs that have a neighbour in common.
    if (text_equal(keyword->family, "opt.vec_nbuffer") && !text_equal(value, "0") &&
        !text_equal(value, "1"))
        spelt = short_printf("{-2: 1, -1: %s}", value);
    if (in_decorator || !keyword->is_merge_map)
        text_printf(lines, "%s={\"%s\": %s}", keyword->dictionary, keyword->key, spelt.text);
    else
        text_printf(lines, "pypto.set_pass_options(%s=%s)", keyword->key, spelt.text);
}

static const Setting *find_for(const Settings *settings, const char *family, const char *target)
{
    char *name = mem_printf("%s.%s", family, target);
    const Setting *setting = settings_find(settings, name);
    free(name);
    return setting;
}

// The rows from `first` to `end` are one call. A setting for its place is the strongest, then one
// for a label that it governs, then one for all.
static void edit_call(const Table *controls, size_t first, size_t end, const Settings *settings,
                      Text *lines)
{
    const char *family = text_at(controls, first, "family");
    const Setting *setting = find_for(settings, family, text_at(controls, first, "place"));
    const bool names_call = setting != NULL;
    const char *stated = "";
    for (size_t row = first; row < end; row++) {
        setting = setting ? setting : find_for(settings, family, text_at(controls, row, "label"));
        const char *tile = text_at(controls, row, "vec_tile");
        stated = strlen(tile) > strlen(stated) ? tile : stated;
    }
    const bool reaches_further = setting && !names_call && end - first > 1;
    setting = setting ? setting : settings_find(settings, family);
    if (!setting || text_equal(setting->text, "auto"))
        return;

    begin_line(controls, first, lines);
    if (text_equal(family, "vec_tile"))
        write_vec_tile(setting->text, stated, lines);
    else if (text_equal(family, "unroll"))
        text_printf(lines, "pypto.loop(..., unroll_list=[%s, 1])", setting->text);
    else if (text_equal(family, "cube_tile"))
        write_cube_tile(setting->text, cell_integer(table_field(controls, first, "splits_k")),
                        lines);
    for (const Keyword *keyword = keywords; keyword < keywords + COUNT_OF(keywords); keyword++)
        if (text_equal(family, keyword->family))
            write_option(keyword, setting->text, is_same_place(controls, first, 0), lines);
    text_printf(lines, "%s\n", reaches_further ? "  # this governs other labels too" : "");
}

static bool has_family(const Table *controls, const char *family)
{
    for (size_t row = 0; row < controls->rows.count; row++)
        if (text_equal(text_at(controls, row, "family"), family))
            return true;
    return false;
}

// These have no call of their own to override, so they are cited at the decorator.
static void edit_kernel(const Table *controls, const Settings *settings, Text *lines)
{
    for (size_t mode = 0; mode < COUNT_OF(schedulers); mode++) {
        if (!text_equal(settings_text(settings, "sched", ""), schedulers[mode]))
            continue;
        begin_line(controls, 0, lines);
        text_printf(lines, "runtime_options={\"device_sched_mode\": %zu}\n", mode);
    }
    for (const Keyword *keyword = keywords; keyword < keywords + COUNT_OF(keywords); keyword++) {
        const Setting *setting = settings_find(settings, keyword->family);
        if (!setting || has_family(controls, keyword->family))
            continue;
        begin_line(controls, 0, lines);
        write_option(keyword, setting->text, true, lines);
        text_printf(lines, "\n");
    }
    VEC_EACH (setting, &settings->list) {
        const char *tensor = text_after(setting->name, "cache.");
        if (!tensor || text_equal(setting->text, "prefetch"))
            continue;
        begin_line(controls, 0, lines);
        text_printf(lines,
                    "%s.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, %s)  # in its body\n",
                    tensor, text_equal(setting->text, "bypass") ? "True" : "False");
    }
}

void edits_append(const Table *controls, const Settings *settings, Text *lines)
{
    const size_t count = controls->rows.count;
    if (count)
        edit_kernel(controls, settings, lines);
    for (size_t first = 1, end = 1; first < count; first = end) {
        while (end < count && is_same_place(controls, first, end) &&
               text_equal(text_at(controls, first, "family"), text_at(controls, end, "family")))
            end++;
        edit_call(controls, first, end, settings, lines);
    }
}

bool edits_of_run(Store *store, int64_t run_id, Text *lines, Diag *diag)
{
    Table controls = {0};
    Settings settings = {0};
    int64_t sets_scheduler = 0;
    const bool ok = controls_read(store, run_id, &controls, diag) &&
                    store_read_settings(store, run_id, SETTINGS_RESOLVED, &settings, diag) &&
                    (controls.rows.count == 0 ||
                     store_integer(store,
                                   "SELECT 1 FROM sweep_rows JOIN sweep_cells USING (sweep_id, "
                                   "position) WHERE run_id = ?1 AND name = 'sched' AND value != ''",
                                   CELLS(integer_cell(run_id)), &sets_scheduler, diag));
    // Every run has a scheduler, which is the kernel's own unless the search chose it.
    if (!sets_scheduler)
        settings_set(&settings, "sched", "", NO_SITE);
    if (ok)
        edits_append(&controls, &settings, lines);
    settings_free(&settings);
    table_free(&controls);
    return ok;
}

bool edits_print(FILE *out, Store *store, int64_t run_id, Diag *diag)
{
    Text lines = {0};
    const bool ok = edits_of_run(store, run_id, &lines, diag);
    if (lines.count)
        fprintf(out, "\nIn the kernel, the fastest is these edits:\n%s", lines.items);
    VEC_FREE(&lines);
    return ok;
}
