// Runs the examples in the reference, each page from top to bottom in an empty folder. The README
// and the guide are left to tests/python/test_guide.py.
//   - a ```lua block that holds `return kernel` must pass --check;
//   - in a ```sh block, each line that starts with `cubesim ` must exit 0;
//   - a block whose fence names a file, as ```lua ffn.lua does, is saved for the lines that follow.
#include "base/text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <glob.h>
#include <stdio.h>

TestSuite(examples, .init = scratch_enter, .fini = scratch_leave);

typedef struct {
    char name[64];
} Page;

// Each page is a test of its own, so that they run side by side.
ParameterizedTestParameters(examples, work_as_written)
{
    static Page pages[64];
    size_t count = 0;
    glob_t found = {0};
    glob(SOURCE_DIR "/docs/*.md", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && count < COUNT_OF(pages); i++)
        snprintf(pages[count++].name, sizeof pages->name, "%s",
                 found.gl_pathv[i] + sizeof SOURCE_DIR);
    globfree(&found);
    return cr_make_param_array(Page, pages, count);
}

static void run_example(const Page *page, const char *line)
{
    const ShellResult result = shell("%s", line);
    cr_assert_eq(result.status, 0, "%s: `%s` gave status %d:\n%s", page->name, line, result.status,
                 result.err);
}

static void run_commands(const Page *page, char *block)
{
    for (char *joint; (joint = strstr(block, "\\\n"));)
        joint[0] = joint[1] = ' ';
    for (char *line; (line = strsep(&block, "\n"));)
        if (text_after(line, "cubesim "))
            run_example(page, line);
}

static void try_block(const Page *page, char *fence, char *block)
{
    const char *language = strsep(&fence, " ");
    if (fence)
        scratch_write(fence, block);
    if (text_equal(language, "sh"))
        run_commands(page, block);
    if (text_equal(language, "lua") && strstr(block, "return kernel")) {
        scratch_write("example.lua", block);
        run_example(page, "cubesim run example.lua --check --db example.db");
    }
}

ParameterizedTest(Page *page, examples, work_as_written)
{
    char *text = file_text(short_printf(SOURCE_DIR "/%s", page->name).text);
    for (char *rest = text; (rest = strstr(rest, "\n```"));) {
        rest += strlen("\n```");
        char *fence = strsep(&rest, "\n");
        char *end = rest ? strstr(rest, "\n```") : NULL;
        cr_assert(end, "%s: a ```%s block is never closed", page->name, fence);
        end[1] = '\0';
        try_block(page, fence, rest);
        rest = end + 2;
    }
}
