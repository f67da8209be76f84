// docs/kernels.md, docs/ops.md and .luacheckrc must keep up with the tables and the vocabulary.
#include "frontend/graph/ops.h"
#include "tests/support/cli.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>
#include <inttypes.h>

TestSuite(manual, .init = scratch_enter, .fini = scratch_leave);

Test(manual, has_a_row_for_each_op_and_option)
{
    const char *page = file_text(SOURCE_DIR "/docs/ops.md");
    for (const OpInfo *op = op_table; op->name; op++) {
        if (op->is_only_in_c)
            expect_contains(file_text(SOURCE_DIR "/docs/library.md"), op->name);
        if (!op->dtypes)
            continue;
        const char *form = !op->metamethod ? "| `%s(" : op->params[1].name ? "| `a %s b" : "| `-x";
        const char *row = strstr(page, short_printf(form, op->name).text);
        cr_assert_not_null(row, "no row for %s", op->name);
        const ShortText dtypes = op->dtypes == SET_OF(DTYPE_COUNT) - 1
                                     ? (ShortText){"any"}
                                     : enum_set_text(op->dtypes, dtype_names, DTYPE_COUNT);
        const ShortText rest = short_printf("` | %s | %s |\n", op->summary, dtypes.text);
        cr_assert_not_null(text_after(strstr(row, "` |"), rest.text), "expected %s", rest.text);
    }
    page = file_text(SOURCE_DIR "/docs/kernels.md");
    for (const OptionInfo *option = option_table; option < option_table + OPTION_COUNT; option++)
        expect_contains(page, short_printf("| `%s` | %" PRId64 " | %s |", option->name,
                                           option->fallback, option->summary)
                                  .text);
}

Test(manual, and_the_linter_know_every_global_of_the_vocabulary)
{
    const char *linter = file_text(SOURCE_DIR "/.luacheckrc");
    char *pages = mem_printf(
        "%s%s%s%s", file_text(SOURCE_DIR "/docs/kernels.md"), file_text(SOURCE_DIR "/docs/ops.md"),
        file_text(SOURCE_DIR "/docs/hand-schedules.md"), file_text(SOURCE_DIR "/docs/isa.md"));
    Traced traced = {0};
    expect_ok(trace_body(&traced,
                         "local standard = ' _G _VERSION assert collectgarbage coroutine error "
                         "getmetatable ipairs load math next pairs pcall print rawequal rawget "
                         "rawlen rawset require select setmetatable string table tonumber tostring "
                         "type utf8 warn xpcall '"
                         "for name in pairs(getmetatable(_G).additions) do print(name) end "
                         "for name in pairs(_G) do "
                         "  if not standard:find(' ' .. name .. ' ') then print(name) end end"),
              &traced.diag);
    expect_contains(traced.notices.items, "matmul\n");
    char *rest = traced.notices.items;
    for (const char *name = strsep(&rest, "\n"); *name; name = strsep(&rest, "\n")) {
        cr_expect(strstr(linter, short_printf("\"%s\"", name).text), "luacheck lacks %s", name);
        cr_expect(strstr(pages, name), "the manual lacks %s", name);
    }
    free(pages);
    traced_free(&traced);
}
