// Prints the man page and the bash completion script, which the build makes by running the program.
#pragma once

#include "driver/cli/cli.h"

// `commands` ends with NULL.
void manual_print(FILE *out, const Command *const *commands);
void completion_print(FILE *out, const Command *const *commands);
