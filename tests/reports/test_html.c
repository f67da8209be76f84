// `report --html`, as a file. What a page does in a browser is tried by tests/browser.
#include "base/text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <jansson.h>

static json_t *data;

static void leave(void)
{
    json_decref(data);
    scratch_leave();
}

TestSuite(html, .init = scratch_enter, .fini = leave);

#define BANDS SOURCE_DIR "/tests/browser/bands.lua"

// Also reads its data, which ends where a browser would end it.
static const char *read_page(const char *choice)
{
    const char *page = cli_ok("report --html - %s", choice);
    const char *start = strchr(strstr(page, "<script id=\"data\""), '>') + 1;
    json_error_t error;
    json_decref(data);
    data = json_loadb(start, strcspn(start, "<"), JSON_REJECT_DUPLICATES, &error);
    cr_assert(data, "line %d: %s", error.line, error.text);
    return page;
}

static json_t *rows_of(const char *table)
{
    return json_object_get(json_object_get(data, table), "rows");
}

static json_t *cell_of(const char *table, size_t row, const char *column)
{
    const json_t *columns = json_object_get(json_object_get(data, table), "columns");
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (text_equal(json_string_value(json_array_get(columns, i)), column))
            return json_array_get(json_array_get(rows_of(table), row), i);
    cr_assert_fail("%s has no column %s", table, column);
    return NULL;
}

static double column_sum(const char *table, const char *column)
{
    double sum = 0;
    for (size_t row = 0; row < json_array_size(rows_of(table)); row++)
        sum += json_number_value(cell_of(table, row, column));
    return sum;
}

Test(html, names_its_origin_and_needs_no_other_file)
{
    cli_ok("run softmax -D rows=8 -D cols=64");
    const char *page = read_page("");
    const char *version = cli_ok("--version");
    expect_contains(page, "<title>softmax, run 1");
    expect_contains(page, ">cubesim run softmax -D rows=8 -D cols=64<");
    expect_contains(page, short_printf("%.*s", (int)strcspn(version, "(\n") - 1, version).text);
    static const char *const absent[] = {"://",     " src=",     "url(",
                                         "@import", "\nimport ", "\nexport "};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        cr_assert_null(strstr(page, absent[i]), "%s", absent[i]);
    cr_assert_str_empty(cli_ok("report --html a.html --trace a.json --csv a.csv"));
    cr_assert_str_eq(file_text("a.html"), page);
    cr_assert(file_exists("a.json") && file_exists("a.csv"));
}

Test(html, its_command_keeps_the_indices_that_a_file_gave)
{
    scratch_write("ones.casm", ".casm 1\n.chip 910B1\n.tensor index inout int32 [1024] fill=1\n"
                               ".end_program\n");
    cli_ok("run ones.casm --outputs ones");
    const char *json = cli_ok("run embedding -D cols=64 --inputs ones --timing-only --json");
    const double cycles = json_field(json, "cycles");
    read_page("");
    const char *again = text_after(json_string_value(cell_of("commands", 0, "again")), "cubesim ");
    cr_assert_eq(json_field(cli_ok("%s --json", again), "cycles"), cycles);
    cr_assert_neq(json_field(cli_ok("run embedding -D cols=64 --timing-only --json"), "cycles"),
                  cycles);
}

Test(html, its_parts_add_up_to_the_run)
{
    const char *run = cli_ok("run mla_decode --case tiny --timing-only --json");
    read_page("");
    cr_assert_eq((double)json_array_size(rows_of("tasks")), json_field(run, "tasks"));
    cr_assert_eq(column_sum("tasks", "instructions"), json_field(run, "instructions"));
    cr_assert_eq(column_sum("samples", "hbm_read_bytes"), json_field(run, "hbm_read_bytes"));
    cr_assert_eq(column_sum("path", "cycles"), json_field(run, "cycles"));
    const json_t *stretches = json_object_get(data, "stretches");
    for (size_t spent = 0; spent < json_array_size(rows_of("spent")); spent++) {
        json_int_t cycles = 0;
        for (size_t i = 0; i < json_array_size(stretches); i++)
            cycles += json_integer_value(json_array_get(json_array_get(stretches, i), spent));
        cr_assert_eq(cycles, json_integer_value(cell_of("spent", spent, "cycles")));
    }
    cr_assert_eq(column_sum("spent", "cycles"), json_field(run, "cycles"));
}

static const json_t *listed(const char *lists, json_int_t id)
{
    return json_object_get(json_object_get(data, lists), short_printf("%lld", id).text);
}

static json_int_t item(const json_t *row, size_t index)
{
    return json_integer_value(json_array_get(row, index));
}

static const char *word(json_int_t number)
{
    return json_string_value(cell_of("words", (size_t)number, "word"));
}

Test(html, instructions_hold_their_pipes_stalls)
{
    static const char *const stalls[] = {"l2_cycles", "hbm_cycles", "previous_task_cycles",
                                         "full_queue_cycles"};
    cli_ok("run matmul -D m=512 -D n=512 -D k=1024 -D cube_tile=64x64x64 -D cores.cube=8 "
           "--timing-only --timeline");
    cli_ok("run " BANDS " --sched static -D cores.vector=1 --timeline");
    for (size_t stall = 0; stall < COUNT_OF(stalls); stall++) {
        read_page(text_equal(stalls[stall], "previous_task_cycles") ? "2" : "1");
        json_int_t cycles = 0;
        for (json_int_t task = 0; task < (json_int_t)json_array_size(rows_of("tasks")); task++)
            for (size_t i = 0; i < json_array_size(listed("spans", task)); i++)
                cycles += item(json_array_get(listed("spans", task), i), 4 + stall);
        cr_expect_gt(cycles, 0, "%s", stalls[stall]);
        cr_expect_eq((double)cycles, column_sum("pipes", stalls[stall]), "%s", stalls[stall]);
    }
}

Test(html, equal_routines_are_listed_once)
{
    cli_ok("run " BANDS " --timeline");
    read_page("");
    cr_assert_eq(json_object_size(json_object_get(data, "spans")), 16);
    cr_assert_eq(json_object_size(json_object_get(data, "code")), 2);
    const json_t *load = json_array_get(listed("code", 0), 0);
    const json_t *wait = json_array_get(listed("code", 0), 2);
    cr_assert_str_eq(word(item(load, 0)), "move       [1, 64] ub@0 fp32, $x@0 fp32");
    expect_contains(word(item(load, 1)), "bands.lua:10");
    cr_assert_str_eq(word(item(wait, 0)), "wait_flag  MTE2, V, 0");
    cr_assert_eq(item(wait, 2), 1);
}

Test(html, a_cross_wait_ends_a_fixed_time_after_its_raiser)
{
    cli_ok("run attention_pingpong --case ragged --timing-only --timeline");
    cr_assert_str_eq(
        sql_text("cubesim.db",
                 "SELECT count(DISTINCT w.end_cycle - s.end_cycle) || min(s.mnemonic) ||"
                 " max(s.mnemonic) || min(s.core != w.core) FROM timeline w JOIN timeline s"
                 " ON s.task = w.raiser_task AND s.instruction = w.raiser_instruction"
                 " WHERE w.end_cycle > w.start_cycle"),
        "1cross_setcross_set1");
}

Test(html, a_timeline_of_version_1_gives_its_mnemonics)
{
    sql_text("cubesim.db", "%s", file_text(SOURCE_DIR "/tests/fixtures/store_v1.sql"));
    read_page("1");
    cr_assert_eq(json_array_size(listed("spans", 0)), 7);
    cr_assert_str_eq(word(item(json_array_get(listed("code", 0), 3), 0)), "vmul");
}

Test(html, names_stay_text)
{
    cli_ok("run " BANDS " -D 'first=</script><!--<b>\"&{{data}}'");
    const char *page = read_page("");
    cr_assert_str_eq(json_string_value(cell_of("labels", 0, "label")),
                     "</script><!--<b>\"&{{data}}");
    cr_assert_null(strstr(page, "<!--"));
    expect_contains(page, "first=&#60;/script&#62;&#60;!--&#60;b&#62;&#34;&#38;{{data}}");
}

Test(html, a_failed_run_has_no_figures)
{
    cli_ok("run " BANDS " --outputs expected");
    cli_fails(1, "run " BANDS " --golden expected -D scale=3");
    read_page("");
    cr_assert(json_is_null(cell_of("run", 0, "cycles")));
    cr_assert_eq(json_integer_value(cell_of("checks", 0, "passed")), 0);
    cr_assert_null(json_object_get(data, "verdict"));
    expect_contains(cli_fails(2, "report --trace -"), "failed");
}

Test(html, a_sweep_has_every_row_and_its_runs_have_no_tasks)
{
    cli_ok("sweep matmul -D m=256 -D n=256 -D k=256 -D cube_tile=64x64x64,256x256x256,auto");
    expect_contains(read_page("--sweep 1"), "<title>matmul, sweep 1");
    cr_assert_eq(json_array_size(rows_of("rows")), 3);
    cr_assert_str_eq(json_string_value(cell_of("rows", 1, "status")), "illegal");
    cr_assert_eq(json_array_size(rows_of("bounds")), 2);
    read_page("1");
    cr_assert_eq(json_array_size(rows_of("tasks")), 0);
    cr_assert_eq(json_array_size(rows_of("verdict")), 1);
}

Test(html, refuses_a_place_that_it_cannot_have)
{
    cli_ok("run " BANDS);
    expect_contains(cli_fails(2, "report --html missing/page.html"), "missing/page.html");
    expect_contains(cli_fails(2, "report --html cubesim.db"), "overwrite the store");
    expect_contains(cli_fails(2, "report --html - --table labels"), "one place");
}
