#include "reports/html/command.h"

#include "reports/format/run_command.h"
#include "reports/verdict/finding.h"
#include "traces/runs.h"

#include <inttypes.h>

// A kernel can be named only if it was named to cubesim itself, and came from no stored run. A
// graph that a script built has no file, and a stored run's file may be gone or changed. Inputs
// from files may have shaped the program or chosen its rows, and only the stored run has those.
static const char origin_sql[] =
    "SELECT has_values, command GLOB 'cubesim *' AND command NOT GLOB 'cubesim rerun *'"
    " AND command NOT GLOB '*[ =,'']" STORED_RUN_PREFIX
    "[0-9]*' AND NOT EXISTS (SELECT 1 FROM inputs"
    " WHERE run_id = ?1 AND path NOT NULL AND contents NOT NULL) FROM runs WHERE id = ?1";

void command_append_store(Text *command, const PageData *data)
{
    if (text_equal(store_path(data->store), DEFAULT_STORE_PATH))
        return;
    text_printf(command, " --db ");
    shell_quote(command, store_path(data->store));
}

static bool flags_set(const char *flags, const char *name, size_t length)
{
    for (const char *flag = flags; (flag = strstr(flag, "-D "));) {
        flag += strlen("-D ");
        flag += *flag == '\'';
        if (strncmp(flag, name, length) == 0 && flag[length] == '=')
            return true;
    }
    return false;
}

// As for a stored run, a tile or an option for all labels also replaces that for each one.
static bool is_replaced(const char *name, const char *flags)
{
    const char *label = setting_label(name);
    return flags_set(flags, name, strlen(name)) ||
           (label && flags_set(flags, name, (size_t)(label - 1 - name)));
}

static void append_unreplaced(Text *command, const char *kernel, const Settings *given,
                              const char *flags)
{
    Settings settings = {0};
    VEC_EACH (setting, &given->list)
        if (!is_replaced(setting->name, flags))
            settings_set(&settings, setting->name, setting->text, NO_SITE);
    settings_set(&settings, "kernel", kernel, NO_SITE);
    spell_run_command(command, &settings);
    settings_free(&settings);
}

bool command_append_run(Text *command, const PageData *data, int64_t run_id, bool from_store,
                        const char *flags)
{
    Query origin = query_open(data->store, origin_sql, CELLS(integer_cell(run_id)), data->diag);
    const bool found = query_next(&origin);
    const bool has_values = found && cell_integer(query_cell(&origin, 0));
    const bool is_named = found && !from_store && cell_integer(query_cell(&origin, 1));
    Settings settings = {0};
    const bool ok = query_close(&origin) &&
                    (!is_named || store_read_settings(data->store, run_id, SETTINGS_GIVEN,
                                                      &settings, data->diag));
    const ShortText stored = short_printf(STORED_RUN_PREFIX "%" PRId64, run_id);
    append_unreplaced(command, is_named ? settings_text(&settings, "kernel", "") : stored.text,
                      &settings, flags);
    if (*flags)
        text_printf(command, " %s", flags);
    if (!has_values)
        text_printf(command, " --timing-only");
    if (!is_named)
        command_append_store(command, data);
    settings_free(&settings);
    return ok;
}
