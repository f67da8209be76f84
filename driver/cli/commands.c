// `cubesim help` is here too, since it is the one command that reads the table.
#include "driver/cli/commands.h"

#include "driver/cli/help.h"
#include "driver/cli/manual.h"

extern const Command run_command, emit_command, sweep_command, tune_command, rerun_command,
    compare_command, report_command, validate_command, merge_command, list_command, show_command;
static const Command help_command;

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

static bool help(const Invocation *invocation, Diag *diag)
{
    const char *topic = invocation->operands.count ? invocation->operands.items[0] : NULL;
    if (!topic) {
        help_print_overview(stdout, command_table);
    } else if (text_equal(topic, "settings")) {
        help_print_settings(stdout);
    } else if (text_equal(topic, "metrics")) {
        help_print_metrics(stdout);
    } else if (text_equal(topic, "man")) {
        manual_print(stdout, command_table);
    } else if (text_equal(topic, "completion")) {
        completion_print(stdout, command_table);
    } else {
        const Command *command = command_find(topic, diag);
        if (command)
            help_print_command(stdout, command);
    }
    return diag_ok(diag);
}

static const Command help_command = {
    .name = "help",
    .operands = "[COMMAND|settings|metrics|man|completion]",
    .words = "settings metrics man completion",
    .max_operands = 1,
    .summary = "Explain a command, the settings or the metrics",
    .description = "Explains a command, the settings or the metrics. `man` prints the manual page "
                   "as roff, and `completion` a script for bash.",
    .examples = "cubesim help sweep\nsource <(cubesim help completion)",
    .run = help,
};
