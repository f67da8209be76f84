// The tables of commands, flags and settings, as help, as a man page and as bash completion.
#pragma once

#include "driver/cli/cli.h"

typedef struct {
    const char *name, *meaning;
} Term;

// Each ends with a NULL name.
extern const Term setting_terms[], status_terms[];

extern const char product_summary[];

// "-D, --define NAME=VALUE"
ShortText flag_spelling(const FlagInfo *flag);

// Its help, and its choices if it has any. Release with free().
char *flag_meaning(const FlagInfo *flag);

void help_print_overview(FILE *out);
void help_print_command(FILE *out, const Command *command);

void manual_print(FILE *out);
void completion_print(FILE *out);
