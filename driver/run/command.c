#include "driver/run/command.h"

#include "base/text.h"

const char *timing_command(const Settings *settings, const char *omitted, Arena *arena)
{
    Text command = {0};
    text_printf(&command, "cubesim run ");
    shell_quote(&command, settings_text(settings, "kernel", ""));
    VEC_EACH (setting, &settings->list) {
        if (text_equal(setting->name, "kernel") || text_equal(setting->name, omitted))
            continue;
        text_printf(&command, " -D ");
        shell_quote(&command, arena_printf(arena, "%s=%s", setting->name, setting->text));
    }
    const char *kept = arena_printf(arena, "%s --timing-only", command.items);
    VEC_FREE(&command);
    return kept;
}
