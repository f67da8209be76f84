#include "reports/format/run_command.h"

void spell_setting(Text *command, const Setting *setting)
{
    char *assignment = mem_printf("%s=%s", setting->name, setting->text);
    text_printf(command, " -D ");
    shell_quote(command, assignment);
    free(assignment);
}

void spell_run_command(Text *command, const Settings *settings)
{
    text_printf(command, "cubesim run ");
    shell_quote(command, settings_text(settings, "kernel", ""));
    VEC_EACH (setting, &settings->list)
        if (!text_equal(setting->name, "kernel"))
            spell_setting(command, setting);
}
