// The help and the man page share these words.
#pragma once

#include "driver/cli/cli.h"

typedef struct {
    const char *name, *meaning;
} Term;

// Each ends with a NULL name.
extern const Term setting_terms[], status_terms[];

extern const char product_summary[];

// Returns, for example, "-D, --define NAME=VALUE".
ShortText flag_spelling(const FlagInfo *flag);

// Returns the flag's help, and its choices if it has any. Release it with free().
char *flag_meaning(const FlagInfo *flag);
