// The reference pages say what the program's own tables say, and their links lead somewhere.
#include "tests/support/cli.h"
#include "traces/metrics.h"

#include <criterion/criterion.h>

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
Test(reference, links_lead_to_files_and_headings)
{
    cr_assert_str_empty(shell_ok(
        "cd '" SOURCE_DIR "' && export LC_ALL=C && for page in *.md docs/*.md docs/*/*.md; do\n"
        "  grep -oP '\\]\\((?!\\w+:)\\K[^)]+' $page | sort -u | while IFS=# read -r file part; do\n"
        "    target=${page%%${page##*/}}${file:-${page##*/}}\n"
        "    test -e \"$target\" && { test -z \"$part\" ||\n"
        "      sed -nE '/^#+ /{s///; s/[^[:alnum:]_ -]//g; y/ /-/; p}' \"$target\" |\n"
        "      grep -qixF -e \"$part\"; } || echo \"$page: $file#$part\"; done\n"
        "done"));
}
