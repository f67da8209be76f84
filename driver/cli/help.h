// Prints the tables of commands, flags, settings and metrics as help for a terminal.
#pragma once

#include "driver/cli/cli.h"

// `commands` ends with NULL.
void help_print_overview(FILE *out, const Command *const *commands);
void help_print_command(FILE *out, const Command *command);
void help_print_settings(FILE *out);
void help_print_metrics(FILE *out);
