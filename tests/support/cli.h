// Running the built cubesim as a user would, through a shell, in the test's scratch folder. The
// strings that come back last until the test ends.
#pragma once

#include "base/diag.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

typedef struct {
    int status; // 128 + N for signal N
    const char *out, *err;
} ShellResult;

// A whole command line, in which `cubesim` is the one just built.
ShellResult shell(const char *format, ...) PRINTF_LIKE(1, 2);

// Fails the test unless the status is 0. Returns standard output.
const char *shell_ok(const char *format, ...) PRINTF_LIKE(1, 2);

// The same, given only cubesim's arguments.
const char *cli_ok(const char *format, ...) PRINTF_LIKE(1, 2);

// Fails the test unless cubesim exits with `status`. Returns standard error.
const char *cli_fails(int status, const char *format, ...) PRINTF_LIKE(2, 3);

// A member of the object that --json printed; the test fails unless it is of that kind.
double json_field(const char *json, const char *name);
const char *json_field_text(const char *json, const char *name);
bool json_field_is_null(const char *json, const char *name);

// The answer to a query, read with SQLite alone: cells joined by |, rows by newlines.
const char *sql_text(const char *path, const char *format, ...) PRINTF_LIKE(2, 3);

char *file_text(const char *path);
bool file_exists(const char *path);

// Skips the test unless CUBESIM_FULL is set.
void only_when_full(void);
