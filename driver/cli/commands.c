// The commands, in the order in which help lists them.
#include "driver/cli/cli.h"

extern const Command run_command, emit_command, sweep_command, tune_command, rerun_command,
    compare_command, report_command, validate_command, merge_command, list_command, show_command,
    help_command;

const Command *const command_table[] = {
    &run_command,   &emit_command,    &sweep_command,  &tune_command,
    &rerun_command, &compare_command, &report_command, &validate_command,
    &merge_command, &list_command,    &show_command,   &help_command,
    NULL,
};

const Command *command_find(const char *name, Diag *diag)
{
    Suggestion suggestion = {.typed = name};
    for (const Command *const *command = command_table; *command; command++) {
        if (text_equal((*command)->name, name))
            return *command;
        suggestion_offer(&suggestion, (*command)->name);
    }
    diag_invalid(diag, NO_SITE, "unknown command '%s' (`cubesim --help` lists them)", name);
    suggestion_append(&suggestion, diag);
    return NULL;
}
