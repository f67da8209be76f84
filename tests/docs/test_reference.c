// The reference pages say what the program's own tables say, and their links lead somewhere.
#include "tests/support/cli.h"
#include "traces/metrics.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <glob.h>

TestSuite(reference, .init = scratch_enter, .fini = scratch_leave);

// `words` has one on each line.
static void expect_each(const char *page, const char *before, const char *words, const char *after)
{
    cr_assert_str_not_empty(words);
    while (*words) {
        const int length = (int)strcspn(words, "\n");
        const ShortText wanted = short_printf("%s%.*s%s", before, length, words, after);
        cr_expect(strstr(page, wanted.text), "the page lacks %s", wanted.text);
        words += length + (words[length] != '\0');
    }
}

Test(reference, the_metrics_page_is_the_metric_table)
{
    const char *page = file_text(SOURCE_DIR "/docs/metrics.md");
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const ShortText row =
            short_printf("| `%s` | %s |", metric_table[metric].name, metric_table[metric].summary);
        cr_expect(strstr(page, row.text), "docs/metrics.md lacks the row\n%s", row.text);
    }
}

Test(reference, the_metrics_page_names_every_table_of_the_store)
{
    cli_ok("run resolve --case tiny");
    expect_each(
        file_text(SOURCE_DIR "/docs/metrics.md"), "`",
        sql_text("cubesim.db", "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')"),
        "`");
}

Test(reference, the_commands_page_names_every_command_and_flag)
{
    const char *page = file_text(SOURCE_DIR "/docs/commands.md");
    const char *commands =
        shell_ok("cubesim help man | grep -oP '^.SS ..cubesim \\K\\w+' | tee commands");
    expect_each(page, "| `", commands, "");
    expect_each(
        page, "--",
        shell_ok(
            "xargs -n 1 cubesim help < commands | grep -oP '^  (-., )?--\\K[\\w-]+' | sort -u"),
        "");
}

// A heading's anchor is its text in lower case, without punctuation, and with hyphens for spaces.
static bool has_anchor(const char *page, const char *anchor)
{
    for (const char *at = page; (at = strstr(at, "# "));) {
        const char *wanted = anchor;
        bool matches = true;
        for (at += strlen("# "); matches && *at && *at != '\n'; at++)
            if (isalnum((unsigned char)*at) || strchr(" -_", *at))
                matches = *wanted++ == (*at == ' ' ? '-' : tolower(*at));
        if (matches && !*wanted)
            return true;
    }
    return false;
}

static void expect_links_to_lead(const char *path)
{
    const int folder_length = (int)(strrchr(path, '/') - path);
    for (char *rest = file_text(path); (rest = strstr(rest, "]("));) {
        rest += strlen("](");
        char *anchor = strsep(&rest, ")");
        cr_assert(rest, "%s: a link is never closed", path);
        const char *file = strsep(&anchor, "#");
        if (strstr(file, "://"))
            continue;
        char *target =
            *file ? mem_printf("%.*s/%s", folder_length, path, file) : mem_printf("%s", path);
        cr_assert(file_exists(target), "%s: there is no %s", path, file);
        cr_expect(!anchor || has_anchor(file_text(target), anchor), "%s: no heading for %s#%s",
                  path, file, anchor);
        free(target);
    }
}

Test(reference, links_lead_to_files_and_headings)
{
    glob_t pages = {0};
    cr_assert_eq(glob(SOURCE_DIR "/{.,docs,docs/guide}/*.md", GLOB_BRACE, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        expect_links_to_lead(pages.gl_pathv[i]);
    globfree(&pages);
}
