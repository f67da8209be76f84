#include "base/file.h"

#include "base/arith.h"
#include "base/encoding.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse_size(const char *path, const char *kind, int64_t limit_bytes, Diag *diag)
{
    const ShortText limit =
        limit_bytes % GIB == 0   ? short_printf("%" PRId64 " GiB", limit_bytes / GIB)
        : limit_bytes % MIB == 0 ? short_printf("%" PRId64 " MiB", limit_bytes / MIB)
                                 : short_printf("%" PRId64 " bytes", limit_bytes);
    return diag_invalid(diag, (Site){path, 0}, "this %s is over the limit of %s", kind, limit.text);
}

static bool refuse_read(const char *path, const char *kind, Diag *diag)
{
    return diag_invalid(diag, (Site){path, 0}, "cannot read this %s: %s", kind,
                        errno == EISDIR ? "it is a directory" : strerror(errno));
}

// The size that fstat gives is only a hint: a pipe has none, and a file can grow.
static bool read_all(int descriptor, const char *path, const char *kind, int64_t limit_bytes,
                     Text *bytes, Diag *diag)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return refuse_read(path, kind, diag);
    if (S_ISREG(status.st_mode) && status.st_size > limit_bytes)
        return refuse_size(path, kind, limit_bytes, diag);
    bytes->count = 0;
    VEC_RESERVE(bytes, (size_t)max_i64(status.st_size, KIB) + 2);
    for (;;) {
        VEC_RESERVE(bytes, bytes->count + 2);
        bytes->items[bytes->count] = '\0';
        const int64_t room = min_i64((int64_t)(bytes->capacity - bytes->count - 1), 64 * MIB);
        const ssize_t got = read(descriptor, bytes->items + bytes->count, (size_t)room);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return refuse_read(path, kind, diag);
        bytes->count += (size_t)max_i64(got, 0);
        if ((int64_t)bytes->count > limit_bytes)
            return refuse_size(path, kind, limit_bytes, diag);
    }
}

bool file_read(const char *path, const char *kind, int64_t limit_bytes, Text *bytes, Diag *diag)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return refuse_read(path, kind, diag);
    const bool ok = read_all(descriptor, path, kind, limit_bytes, bytes, diag);
    close(descriptor);
    if (!ok)
        VEC_FREE(bytes);
    return ok;
}

bool file_read_text(const char *path, const char *kind, int64_t limit_bytes, Text *text, Diag *diag)
{
    if (file_read(path, kind, limit_bytes, text, diag) && text_normalise(text, path, "", diag))
        return true;
    VEC_FREE(text);
    return false;
}

// Returns where a chain of symbolic links ends, even if nothing is there yet.
static char *link_destination(const char *path)
{
    enum { MAX_LINKS = 40 };
    char *current = mem_string(path);
    for (int32_t links = 0; links < MAX_LINKS; links++) {
        char target[PATH_MAX] = {0};
        if (readlink(current, target, sizeof target - 1) < 0)
            break;
        const char *slash = target[0] == '/' ? NULL : strrchr(current, '/');
        char *next = mem_printf("%.*s%s", slash ? (int)(slash + 1 - current) : 0, current, target);
        free(current);
        current = next;
    }
    return current;
}

static bool is_open_as(const struct stat *status, FILE *stream)
{
    struct stat own;
    return fstat(fileno(stream), &own) == 0 && own.st_dev == status->st_dev &&
           own.st_ino == status->st_ino;
}

bool output_is_stdout(const char *path)
{
    struct stat status;
    return text_equal(path, "-") || (stat(path, &status) == 0 && is_open_as(&status, stdout));
}

static FILE *open_temporary(OutputFile *file)
{
    const char *slash = strrchr(file->path, '/');
    const int folder_length = slash ? (int)(slash + 1 - file->path) : 0;
    for (uint32_t attempt = 0;; attempt++) {
        char *path = mem_printf("%.*s.cubesim-%ld-%" PRIu32 ".tmp", folder_length, file->path,
                                (long)getpid(), attempt);
        FILE *stream = fopen(path, "wxe");
        if (stream) {
            file->temporary_path = path;
            return stream;
        }
        free(path);
        if (errno != EEXIST)
            return NULL;
    }
}

// Devices, pipes and inherited descriptors cannot be replaced, so they are written in place.
static FILE *open_stream(OutputFile *file, const char *path)
{
    struct stat status;
    if (output_is_stdout(path))
        return stdout;
    const bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return NULL;
    if (exists && is_open_as(&status, stderr))
        return stderr;
    if (exists &&
        (!S_ISREG(status.st_mode) || text_after(path, "/dev/fd/") || text_after(path, "/proc/")))
        return fopen(path, "ae");
    if (exists && access(path, W_OK) != 0)
        return NULL;
    free(file->path);
    file->path = link_destination(path);
    FILE *stream = open_temporary(file);
    if (stream && exists)
        fchmod(fileno(stream), status.st_mode & ACCESSPERMS);
    return stream;
}

static bool refuse_write(const char *path, int error, Diag *diag)
{
    return diag_invalid(diag, NO_SITE, "cannot write %s: %s",
                        text_equal(path, "-") ? "to standard output" : path,
                        error == ENOENT ? "its folder does not exist" : strerror(error));
}

bool output_open(OutputFile *file, const char *path, Diag *diag)
{
    *file = (OutputFile){.path = mem_string(path)};
    file->stream = open_stream(file, path);
    if (file->stream)
        return true;
    refuse_write(path, errno, diag);
    free(file->path);
    *file = (OutputFile){0};
    return false;
}

// Returns 0, or why some write failed. A stream remembers that one did, but only errno knows why.
static int finish_stream(FILE *stream)
{
    int error = 0;
    if (fflush(stream) != 0 || ferror(stream))
        error = errno ? errno : EIO;
    if (stream != stdout && stream != stderr && fclose(stream) != 0 && !error)
        error = errno;
    return error;
}

bool output_close(OutputFile *file, bool keep, Diag *diag)
{
    if (!file->stream)
        return false;
    int error = finish_stream(file->stream);
    if (file->temporary_path && keep && !error && rename(file->temporary_path, file->path) != 0)
        error = errno;
    if (file->temporary_path && (error || !keep))
        unlink(file->temporary_path);
    if (keep && error)
        refuse_write(file->path, error, diag);
    free(file->path);
    free(file->temporary_path);
    *file = (OutputFile){0};
    return keep && !error;
}

bool is_path(const char *name)
{
    return strpbrk(name, "./") != NULL;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
