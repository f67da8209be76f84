#include "tests/traces/failing_writes.h"

#include "base/text.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

static int writes_left;

static ssize_t write_then_die(int file, const void *bytes, size_t size_bytes, off_t offset)
{
    if (writes_left-- > 0)
        return pwrite(file, bytes, size_bytes, offset);
    (void)!pwrite(file, bytes, size_bytes / 2, offset);
    return raise(SIGKILL);
}

static ssize_t write_until_full(int file, const void *bytes, size_t size_bytes, off_t offset)
{
    if (writes_left-- > 0)
        return pwrite(file, bytes, size_bytes, offset);
    errno = ENOSPC;
    return -1;
}

static void replace_writes(ssize_t (*write_at)(int, const void *, size_t, off_t), int allowed)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    writes_left = allowed;
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_at);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_at);
}

bool is_killed_in_write(int allowed, bool (*work)(void *context), void *context)
{
    const pid_t child = fork();
    if (child == 0) {
        replace_writes(write_then_die, allowed);
        _exit(!work(context));
    }
    int status = 0;
    cr_assert(waitpid(child, &status, 0) == child && (WIFSIGNALED(status) || status == 0));
    return WIFSIGNALED(status);
}

void fill_disk_after(int allowed)
{
    replace_writes(write_until_full, allowed);
}

bool empty_disk(void)
{
    replace_writes(NULL, writes_left);
    return writes_left <= 0;
}

void remove_store(const char *path)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        unlink(short_printf("%s%s", path, endings[i]).text);
}

int write_step(void)
{
    return getenv("CUBESIM_FULL") ? 1 : 5;
}
