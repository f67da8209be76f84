#include "reports/verdict/edits.h"

#include "base/tensor/tensor.h"
#include "traces/runs.h"

#include <inttypes.h>

// A cube tile has at most these: m, k and n in L0 and in L1, and a k of B's own.
enum { MAX_CUBE_EXTENTS = 7 };

// A scheduler's place here is PyPTO's device_sched_mode.
static const char *const schedulers[] = {"fifo", "l2-affinity", "fair", "l2-affinity+fair"};

// Options are written as entries between these. The entries of one line share them.
typedef struct {
    const char *opening, *closing;
    bool has_keywords; // Its entries are `key=value`, and not `"key": value`.
} Brackets;

static const Brackets pass_dictionary = {"pass_options={", "}", false};
static const Brackets runtime_dictionary = {"runtime_options={", "}", false};
static const Brackets pass_call = {"pypto.set_pass_options(", ")", true};
static const Brackets operation_call = {"pypto.experimental.set_operation_options(", ")", true};
static const Brackets no_brackets = {"", "", false};

// PyPTO's name for an option, and what takes it in the decorator.
typedef struct {
    const char *family;
    const Brackets *brackets;
    const char *key;
    bool is_merge_map;
} Keyword;

static const Keyword keywords[] = {
    {"opt.cube_l1_reuse", &pass_dictionary, "cube_l1_reuse_setting", true},
    {"opt.cube_nbuffer", &pass_dictionary, "cube_nbuffer_setting", true},
    {"opt.vec_nbuffer", &pass_dictionary, "vec_nbuffer_setting", true},
    {"opt.mg_copyin_upper_bound", &pass_dictionary, "mg_copyin_upper_bound", false},
    {"opt.sg_parallel_num", &pass_dictionary, "pg_parallel_lower_bound", false},
    {"opt.sg_pg_lower_bound", &pass_dictionary, "pg_lower_bound", false},
    {"opt.copyout_resolve_coalescing", &pass_dictionary, "copyout_resolve_coalescing", false},
    {"opt.stitch_function_max_num", &runtime_dictionary, "stitch_function_max_num", false},
    {"opt.device_sched_parallelism", &runtime_dictionary, "device_sched_parallelism", false},
    {"opt.max_workspace_kb", &runtime_dictionary, "max_workspace_kb", false},
    {"opt.combine_axis", &operation_call, "combine_axis", false},
};

// One line of the result.
typedef struct {
    size_t row; // It changes the call of this control.
    const Brackets *brackets;
    Text text;
    const char *remark;
} Edit;

typedef struct {
    const Table *controls;
    const Settings *settings;
    VEC(Edit) edits;
    Settings spelt; // The edits give these.
} Editor;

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

// Returns the edit to write to, which holds earlier entries if the line has such brackets already.
static Edit *edit_at(Editor *editor, size_t row, const Brackets *brackets)
{
    VEC_EACH (edit, &editor->edits) {
        if (brackets != &no_brackets && edit->brackets == brackets &&
            is_same_place(editor->controls, edit->row, row)) {
            text_printf(&edit->text, ", ");
            return edit;
        }
    }
    VEC_PUSH(&editor->edits, (Edit){.row = row, .brackets = brackets});
    return &VEC_LAST(&editor->edits);
}

static Edit *add_entry(Editor *editor, size_t row, const Brackets *brackets, const char *key,
                       const char *value)
{
    Edit *edit = edit_at(editor, row, brackets);
    text_printf(&edit->text, brackets->has_keywords ? "%s=%s" : "\"%s\": %s", key, value);
    return edit;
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
    enum { AXES = 3, AXIS_K = 1 };
    int64_t extents[MAX_CUBE_EXTENTS] = {0};
    size_t count = 0;
    parse_integer_list(tile, extents, MAX_CUBE_EXTENTS, &count);
    text_printf(lines, "pypto.set_cube_tile_shapes(");
    for (size_t axis = 0, i = 0; axis < AXES; axis++) {
        const size_t last = i + count / AXES - 1;
        text_printf(lines, "%s[%" PRId64 ", %" PRId64, axis ? ", " : "", extents[i], extents[last]);
        i = last + 1;
        if (axis == AXIS_K && count == MAX_CUBE_EXTENTS)
            text_printf(lines, ", %" PRId64, extents[i++]);
        text_printf(lines, "]");
    }
    text_printf(lines, "%s)", splits_k ? ", enable_split_k=True" : "");
}

static Edit *edit_option(Editor *editor, size_t row, const Keyword *keyword, const char *value)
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
    const bool is_decorator = is_same_place(editor->controls, row, 0);
    const Brackets *brackets =
        keyword->brackets == &pass_dictionary && !is_decorator ? &pass_call : keyword->brackets;
    Edit *edit = add_entry(editor, row, brackets, keyword->key, spelt.text);
    if (is_decorator && brackets->has_keywords)
        edit->remark = "in its body";
    return edit;
}

static const Keyword *find_keyword(const char *family)
{
    for (const Keyword *keyword = keywords; keyword < keywords + COUNT_OF(keywords); keyword++)
        if (text_equal(family, keyword->family))
            return keyword;
    return NULL;
}

static void note_spelt(Editor *editor, const Setting *setting)
{
    settings_set(&editor->spelt, setting->name, setting->text, NO_SITE);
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
static void edit_call(Editor *editor, size_t first, size_t end)
{
    const Table *controls = editor->controls;
    const Settings *settings = editor->settings;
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
    const Keyword *keyword = find_keyword(family);
    if (!setting || text_equal(setting->text, "auto") || (text_after(family, "opt.") && !keyword))
        return;

    Edit *edit = keyword ? edit_option(editor, first, keyword, setting->text)
                         : edit_at(editor, first, &no_brackets);
    if (text_equal(family, "vec_tile"))
        write_vec_tile(setting->text, stated, &edit->text);
    else if (text_equal(family, "unroll"))
        text_printf(&edit->text, "pypto.loop(..., unroll_list=[%s, 1])", setting->text);
    else if (text_equal(family, "cube_tile"))
        write_cube_tile(setting->text, cell_integer(table_field(controls, first, "splits_k")),
                        &edit->text);
    if (reaches_further)
        edit->remark = "this governs other labels too";
    note_spelt(editor, setting);
}

static bool has_family(const Table *controls, const char *family)
{
    for (size_t row = 0; row < controls->rows.count; row++)
        if (text_equal(text_at(controls, row, "family"), family))
            return true;
    return false;
}

// These have no call of their own to override, so they are cited at the decorator.
static void edit_kernel(Editor *editor)
{
    for (size_t mode = 0; mode < COUNT_OF(schedulers); mode++)
        if (text_equal(settings_text(editor->settings, "sched", ""), schedulers[mode]))
            add_entry(editor, 0, &runtime_dictionary, "device_sched_mode",
                      short_printf("%zu", mode).text);
    const Setting *early = settings_find(editor->settings, "runtime.early_launch");
    if (early && *early->text)
        add_entry(editor, 0, &runtime_dictionary, "launch_early_mode",
                  text_equal(early->text, "0") ? "2" : "1");
    VEC_EACH (setting, &editor->settings->list) {
        const Keyword *keyword = find_keyword(setting->name);
        const char *tensor = text_after(setting->name, "cache.");
        if (keyword && !has_family(editor->controls, keyword->family)) {
            edit_option(editor, 0, keyword, setting->text);
        } else if (tensor && !text_equal(setting->text, "prefetch")) {
            Edit *edit = edit_at(editor, 0, &no_brackets);
            text_printf(&edit->text, "%s.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, %s)",
                        tensor, text_equal(setting->text, "bypass") ? "True" : "False");
            edit->remark = "in its body";
        }
    }
}

// Without such a setting the edits may give another time, and the reader must know that.
static void note_unspelt(Editor *editor)
{
    VEC_EACH (setting, &editor->settings->list) {
        const char *name = setting->name;
        const bool needs_edit = text_after(name, "opt.") || text_after(name, "cube_tile.") ||
                                text_after(name, "vec_tile.") || text_after(name, "unroll.");
        if (needs_edit && !find_keyword(name) && !settings_find(&editor->spelt, name))
            text_printf(&edit_at(editor, 0, &no_brackets)->text,
                        "# no edit gives %s=%s, which the run also had", name, setting->text);
    }
}

void edits_append(const Table *controls, const Settings *settings, Text *lines)
{
    const size_t count = controls->rows.count;
    if (count == 0)
        return;
    Editor editor = {.controls = controls, .settings = settings};
    edit_kernel(&editor);
    for (size_t first = 1, end = 1; first < count; first = end) {
        while (end < count && is_same_place(controls, first, end) &&
               text_equal(text_at(controls, first, "family"), text_at(controls, end, "family")))
            end++;
        edit_call(&editor, first, end);
    }
    note_unspelt(&editor);
    VEC_EACH (edit, &editor.edits) {
        text_printf(lines, "%s:%" PRId64 ": %s%s%s%s%s\n", text_at(controls, edit->row, "file"),
                    cell_integer(table_field(controls, edit->row, "line")), edit->brackets->opening,
                    text_string(&edit->text), edit->brackets->closing, edit->remark ? "  # " : "",
                    edit->remark ? edit->remark : "");
        VEC_FREE(&edit->text);
    }
    VEC_FREE(&editor.edits);
    settings_free(&editor.spelt);
}

// How a kernel is launched is its own choice, and needs no edit unless the search changed it.
static bool drop_unless_chosen(Store *store, int64_t run_id, const char *name, Settings *settings,
                               Diag *diag)
{
    int64_t is_chosen = 0;
    if (!store_integer(store,
                       "SELECT 1 FROM sweep_rows JOIN sweep_cells USING (sweep_id, position)"
                       " WHERE run_id = ?1 AND name = ?2 AND value != ''",
                       CELLS(integer_cell(run_id), text_cell(name)), &is_chosen, diag))
        return false;
    if (!is_chosen)
        settings_set(settings, name, "", NO_SITE);
    return true;
}

bool edits_of_run(Store *store, int64_t run_id, Text *lines, Diag *diag)
{
    Table controls = {0};
    Settings settings = {0};
    const bool ok = controls_read(store, run_id, &controls, diag) &&
                    store_read_settings(store, run_id, SETTINGS_RESOLVED, &settings, diag) &&
                    (controls.rows.count == 0 ||
                     (drop_unless_chosen(store, run_id, "sched", &settings, diag) &&
                      drop_unless_chosen(store, run_id, "runtime.early_launch", &settings, diag)));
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
        fprintf(out,
                "\nThe fastest is these edits of the kernel. Keep any other options that the lines "
                "set.\n%s",
                lines.items);
    VEC_FREE(&lines);
    return ok;
}
