#include "tests/support/cli.h"

#include "base/text.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <spawn.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

// Each test is a process of its own, which never frees these.
static Arena strings;

PRINTF_LIKE(1, 0) static const char *formatted(const char *format, va_list args)
{
    char *text = NULL;
    cr_assert(vasprintf(&text, format, args) >= 0);
    const char *kept = arena_string(&strings, text);
    free(text);
    return kept;
}

#define FORMATTED(name, format)                 \
    va_list args;                               \
    va_start(args, format);                     \
    const char *name = formatted(format, args); \
    va_end(args)

static char *read_and_close(FILE *file)
{
    cr_assert(fseek(file, 0, SEEK_END) == 0);
    const size_t size_bytes = (size_t)ftell(file);
    char *text = arena_alloc(&strings, size_bytes + 1, 1);
    rewind(file);
    cr_assert(fread(text, 1, size_bytes, file) == size_bytes);
    fclose(file);
    return text;
}

static ShellResult run_line(const char *line)
{
    char *script = arena_printf(&strings, "PATH='%s':$PATH\n%s", BINARY_DIR, line);
    char *argv[] = {"bash", "-o", "pipefail", "-c", script, NULL};
    FILE *out = tmpfile();
    FILE *err = tmpfile();
    cr_assert(out && err);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    cr_assert(posix_spawnp(&child, argv[0], &actions, NULL, argv, environ) == 0);
    cr_assert(waitpid(child, &status, 0) == child);
    posix_spawn_file_actions_destroy(&actions);
    return (ShellResult){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         read_and_close(out), read_and_close(err)};
}

static ShellResult run_expecting(int status, const char *program, const char *rest)
{
    const ShellResult result = run_line(arena_printf(&strings, "%s%s", program, rest));
    cr_assert(result.status == status, "`%s%s` gave status %d, not %d:\n%.2000s%.2000s", program,
              rest, result.status, status, result.out, result.err);
    return result;
}

ShellResult shell(const char *format, ...)
{
    FORMATTED(line, format);
    return run_line(line);
}

const char *shell_ok(const char *format, ...)
{
    FORMATTED(line, format);
    return run_expecting(0, "", line).out;
}

const char *cli_ok(const char *format, ...)
{
    FORMATTED(arguments, format);
    return run_expecting(0, "cubesim ", arguments).out;
}

const char *cli_fails(int status, const char *format, ...)
{
    FORMATTED(arguments, format);
    return run_expecting(status, "cubesim ", arguments).err;
}

// The caller releases it.
static json_t *member(const char *json, const char *name)
{
    json_error_t error;
    json_t *object = json_loads(json, JSON_REJECT_DUPLICATES, &error);
    cr_assert(json_is_object(object), "not one JSON object (%s):\n%s", error.text, json);
    json_t *value = json_incref(json_object_get(object, name));
    json_decref(object);
    cr_assert(value, "no \"%s\" in %s", name, json);
    return value;
}

double json_field(const char *json, const char *name)
{
    json_t *value = member(json, name);
    cr_assert(json_is_number(value), "\"%s\" is no number in %s", name, json);
    const double number = json_number_value(value);
    json_decref(value);
    return number;
}

const char *json_field_text(const char *json, const char *name)
{
    json_t *value = member(json, name);
    cr_assert(json_is_string(value), "\"%s\" is no string in %s", name, json);
    const char *text = arena_string(&strings, json_string_value(value));
    json_decref(value);
    return text;
}

bool json_field_is_null(const char *json, const char *name)
{
    json_t *value = member(json, name);
    const bool is_null = json_is_null(value);
    json_decref(value);
    return is_null;
}

const char *sql_text(const char *path, const char *format, ...)
{
    FORMATTED(sql, format);
    sqlite3 *db = NULL;
    Text answer = {0};
    cr_assert(sqlite3_open(path, &db) == SQLITE_OK);
    for (const char *rest = sql; *rest;) {
        sqlite3_stmt *statement = NULL;
        cr_assert(sqlite3_prepare_v2(db, rest, -1, &statement, &rest) == SQLITE_OK, "%s",
                  sqlite3_errmsg(db));
        int code = SQLITE_DONE;
        while (statement && (code = sqlite3_step(statement)) == SQLITE_ROW) {
            for (int column = 0; column < sqlite3_column_count(statement); column++) {
                const char *cell = (const char *)sqlite3_column_text(statement, column);
                text_printf(&answer, "%s%s",
                            column         ? "|"
                            : answer.count ? "\n"
                                           : "",
                            cell ? cell : "NULL");
            }
        }
        cr_assert(code == SQLITE_DONE, "%s", sqlite3_errmsg(db));
        sqlite3_finalize(statement);
    }
    sqlite3_close(db);
    const char *kept = arena_string(&strings, text_string(&answer));
    VEC_FREE(&answer);
    return kept;
}

char *file_text(const char *path)
{
    FILE *file = fopen(path, "rb");
    cr_assert(file, "cannot read %s", path);
    return read_and_close(file);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

void only_when_full(void)
{
    if (!getenv("CUBESIM_FULL"))
        cr_skip_test("set CUBESIM_FULL, as `./dev test --full` does");
}
