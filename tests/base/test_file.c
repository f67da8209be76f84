#include "base/encoding.h"
#include "base/file.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(file, .init = scratch_enter, .fini = scratch_leave);

#define NORMALISED(bytes) normalised(bytes, sizeof(bytes) - 1).text

static ShortText normalised(const char *bytes, size_t size)
{
    Text text = {0};
    Diag diag = {0};
    text_append(&text, bytes, size);
    const ShortText result =
        short_printf("%s", text_normalise(&text, "f", "", &diag) ? text.items : diag.message);
    VEC_FREE(&text);
    return result;
}

static ShortText contents(const char *path)
{
    Text text = {0};
    Diag diag = {0};
    const ShortText result =
        short_printf("%s", file_read(path, "file", 100, &text, &diag) ? text.items : diag.message);
    VEC_FREE(&text);
    return result;
}

static bool put(const char *path, const char *text, bool keep, Diag *diag)
{
    OutputFile file;
    if (!output_open(&file, path, diag))
        return false;
    fputs(text, file.stream);
    return output_close(&file, keep, diag);
}

Test(file, every_encoding_and_line_end_reads_alike)
{
    const char *plain = "a\nµb\n";
    cr_assert_str_eq(NORMALISED("\xef\xbb\xbf"
                                "a\r\nµb\r\n"),
                     plain);
    cr_assert_str_eq(NORMALISED("a\r\xb5"
                                "b\r\x1a"),
                     plain);
    cr_assert_str_eq(NORMALISED("\xff\xfe"
                                "a\0\r\0\n\0\xb5\0b\0\n\0"),
                     plain);
    cr_assert_str_eq(NORMALISED("a\0\n\0\xb5\0b\0\n\0"), plain);
    cr_assert_str_eq(NORMALISED("\0a\0\n\0\xb5\0b\0\n"), plain);
    cr_assert_str_eq(NORMALISED("\xfe\xff\xd8\x3d\xde\x00"), "\U0001F600");
    cr_assert_str_eq(NORMALISED("\x80"), "€");
    cr_assert_str_eq(NORMALISED("\xef\xbb\xbf"), "");
}

Test(file, only_what_unicode_has_counts_as_utf8)
{
    cr_assert_str_eq(NORMALISED("\xf4\x8f\xbf\xbf"), "\xf4\x8f\xbf\xbf");
    cr_assert_str_eq(NORMALISED("\xf4\xa9\xa9\xa9"), "ô©©©");
    cr_assert_str_eq(NORMALISED("\xf8\xa9\xa9\xa9\xa9"), "ø©©©©");
    cr_assert_str_eq(NORMALISED("\xed\xa9\xa9"), "í©©");
}

Test(file, what_is_not_text_is_named)
{
    expect_contains(NORMALISED("one\ntwo\0three\n"), "f:2: a NUL byte");
    expect_contains(NORMALISED("\xff\xfe"
                               "a\0b"),
                    "UTF-16LE");
    expect_contains(NORMALISED("PK\3\4\x14\0\6\0\x08\0 and so on"), "workbook");
    expect_contains(contents(".").text, "it is a directory");
    expect_contains(contents("absent").text, "No such file");
    expect_contains(contents("/dev/zero").text, "limit of 100 bytes");
}

Test(file, a_failed_write_leaves_the_old_file_and_nothing_else)
{
    Diag diag = {0};
    expect_ok(put("out", "old", true, &diag), &diag);
    cr_assert_not(put("out", "given up", false, &diag));

    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    const bool fitted = put("out", "more than the disk holds", true, &diag);
    setrlimit(RLIMIT_FSIZE, &before);

    cr_assert_not(fitted);
    expect_contains(diag.message, "cannot write out");
    cr_assert_str_eq(contents("out").text, "old");
    glob_t found;
    cr_assert_eq(glob(".*.tmp", 0, NULL, &found), GLOB_NOMATCH);
}

Test(file, links_modes_pipes_and_devices_survive)
{
    Diag diag = {0};
    struct stat status;
    cr_assert(mkdir("d", 0700) == 0 && symlink("target", "d/link") == 0 &&
              mkfifo("pipe", 0600) == 0);
    expect_ok(put("d/link", "one", true, &diag), &diag);
    cr_assert_eq(chmod("d/target", 0640), 0);
    expect_ok(put("d/link", "two", true, &diag), &diag);
    cr_assert_str_eq(contents("d/target").text, "two");
    cr_assert(stat("d/target", &status) == 0 && (status.st_mode & 0777) == 0640);

    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    char received[8] = {0};
    expect_ok(put("pipe", "three", true, &diag), &diag);
    cr_assert_eq(read(reader, received, sizeof received), 5);
    cr_assert_str_eq(received, "three");

    expect_ok(put("/dev/null", "four", true, &diag), &diag);
    cr_assert(stat("/dev/null", &status) == 0 && S_ISCHR(status.st_mode));
    cr_assert_not(put("d", "five", true, &diag));
    cr_assert_not(put("absent/out", "six", true, &diag));
}
