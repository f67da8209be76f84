// How each kind of source that has a text is made: from a file, or from the texts that a trace
// gave to be stored. Each function copies its arguments, and returns NULL on failure.
#pragma once

#include "driver/run/source/source.h"

// `name` may also be that of a bundled kernel.
Source *lua_source_read(const char *name, Diag *diag);
Source *model_source_read(const char *config_path, Diag *diag);
Source *lua_source_restore(const KernelSources *texts, Diag *diag);

Source *casm_source_read(const char *path, Diag *diag);
Source *casm_source_restore(const KernelSources *texts, Diag *diag);

#define CALLS_EXTENSION ".calls"

Source *calls_source_read(const char *path, Diag *diag);
Source *calls_source_restore(const KernelSources *texts, Diag *diag);

// Describes a source that has no parameters and no cases. It borrows `name`.
static inline Signature bare_signature(const char *name)
{
    return (Signature){.name = name, .file = name, .summary = "", .scheduler = SCHED_FIFO};
}

// This is the `resolve` of every kind whose signature says which settings it takes.
static inline bool resolve_by_signature(Source *source, const Settings *given, const Chip *chip,
                                        Setup *setup, Diag *diag)
{
    return setup_for_kernel(setup, source->signature, given, chip, diag);
}

// Prints a line of a comment, and empties it. Users' text may hold newlines, which would end it.
static inline void print_comment(const Source *source, Text *line, FILE *out)
{
    VEC_EACH (c, line)
        if (*c == '\n' || *c == '\r')
            *c = ' ';
    fprintf(out, "%s %s\n", source->comment_mark, text_string(line));
    VEC_FREE(line);
}
