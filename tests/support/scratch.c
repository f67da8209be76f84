#include "tests/support/scratch.h"

#include "base/text.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static ShortText folder; // each test is a process of its own

void scratch_enter(void)
{
    const char *root = getenv("TMPDIR");
    folder = short_printf("%s/cubesim-test-XXXXXX", root && *root == '/' ? root : "/tmp");
    cr_assert(mkdtemp(folder.text) && chdir(folder.text) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void scratch_leave(void)
{
    nftw(folder.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void scratch_write(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}
