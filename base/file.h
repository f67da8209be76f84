// Reads users' files, and writes files that appear whole or not at all.
#pragma once

#include "base/text.h"

#include <stdio.h>

// Reads a whole file, refusing one over `limit_bytes`. `kind` names it in messages: "kernel file".
bool file_read(const char *path, const char *kind, int64_t limit_bytes, Text *bytes, Diag *diag);

// Calls file_read, then text_normalise.
bool file_read_text(const char *path, const char *kind, int64_t limit_bytes, Text *text,
                    Diag *diag);

// It is written beside its destination and renamed into place. The path "-" is standard output.
typedef struct {
    FILE *stream;
    char *path, *temporary_path;
} OutputFile;

// Tells whether the path is "-", or another name for what standard output goes to.
bool output_is_stdout(const char *path);

bool output_open(OutputFile *file, const char *path, Diag *diag);

// Publishes the file if `keep` and every write succeeded; otherwise removes it and returns false.
bool output_close(OutputFile *file, bool keep, Diag *diag);

// Tells whether both paths, which may be NULL, lead to one file or folder that exists.
bool is_same_file(const char *a, const char *b);

// Tells a path from the name of something bundled, such as a chip or a kernel.
bool is_path(const char *name);
