// Advice is a real change, adds up over layers, and with --advise is shown only if it is faster.
#include "base/text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

TestSuite(advice, .init = scratch_enter, .fini = scratch_leave);

static int64_t stored(const char *sql)
{
    return strtoll(sql_text("cubesim.db", "%s", sql), NULL, 10);
}

// Runs the command again with the flags of its suggestion of this kind, and returns the cycles.
static double cycles_when_followed(const char *command, const char *kind)
{
    const char *flags = sql_text("cubesim.db", "SELECT flags FROM advice WHERE kind = '%s'", kind);
    cr_assert(*flags, "%s has no suggestion of the kind %s", command, kind);
    return json_field(cli_ok("%s %s --json --db other.db", command, flags), "cycles");
}

static void write_row_loop(void)
{
    scratch_write("rows.lua",
                  "return kernel { build = function()\n"
                  "  local x, y = input('x', 'fp32', {512, 64}), output('y', 'fp32', {512, 64})\n"
                  "  for i in loop(0, 512) do\n"
                  "    assemble(exp(view(x, {1, 64}, {i, 0})), {i, 0}, y)\n"
                  "  end\n"
                  "end }\n");
}

Test(advice, a_loop_of_one_tile_is_unrolled_and_the_stated_gain_is_what_the_flags_give)
{
    const char *command = "run rows.lua --timing-only";
    write_row_loop();
    const char *out = cli_ok("%s --advise", command);
    expect_contains(out, "unroll the loop at rows:3");
    expect_contains(out, "Simulated: ");
    cr_assert_null(strstr(out, "estimates"));
    cr_assert_str_eq(cli_ok("report"), out);
    cr_assert_eq(stored("SELECT count(*) FROM runs"), 1);

    const int64_t cycles = stored("SELECT cycles FROM advice WHERE kind = 'small_tasks'");
    cr_assert_eq(cycles_when_followed(command, "small_tasks"), (double)cycles);
    cr_assert_lt(cycles, stored("SELECT cycles FROM totals") * 2 / 3);
    expect_contains(cli_ok("report --html -"), "a speed-up of");
    expect_contains(json_field_text(cli_ok("%s --advise --json", command), "advised_flags"),
                    "sched=static");
}

Test(advice, a_setting_unrolls_a_loop_that_it_can_find)
{
    write_row_loop();
    const char *json =
        cli_ok("run rows.lua -D unroll.rows:3=10 -D opt.vec_nbuffer=10 --check --json");
    cr_assert_eq(json_field(json, "tasks"), 51 + 2);
    expect_contains(cli_fails(2, "run rows.lua -D unroll.rows:4=8"), "its loops are at rows:3");
}

Test(advice, what_was_not_simulated_says_so_and_what_was_no_faster_is_not_shown)
{
    write_row_loop();
    expect_contains(cli_ok("run rows.lua --timing-only"), "estimates that were not simulated");
    cli_ok("run rows.lua --timing-only --advise");
    sql_text("cubesim.db", "UPDATE advice SET cycles = iif(position = 0, NULL, (SELECT cycles FROM "
                           "totals WHERE run_id = 2))");
    const char *out = cli_ok("report 2");
    expect_contains(out, "none was faster, and 1 could not be run");
    cr_assert_null(strstr(out, "-D "));
}

Test(advice, a_tune_tries_the_advice_and_says_what_static_would_gain)
{
    write_row_loop();
    const char *json = cli_ok("tune rows.lua --budget 4 --json");
    expect_contains(json_field_text(json, "command"), "unroll.rows:3=");
    cr_assert_str_eq(json_field_text(json, "sched"), "fifo");
    cr_assert_leq(json_field(json, "static_cycles"),
                  json_field(cli_ok("run rows.lua --sched static --json"), "cycles"));
    expect_contains(cli_ok("tune rows.lua --budget 4"), "sched=static takes");
    cr_assert_null(strstr(cli_ok("tune rows.lua --budget 4 -D opt.vec_nbuffer=1"), "unroll"));
}

// No layer takes the 5% of the run that a finding needs. `name` is a Lua expression in `i`.
static void write_layers(const char *name)
{
    char *text = mem_printf("return kernel { sched = 'static', build = function()\n"
                            "  local x = input('x', 'fp32', {96, 1024})\n"
                            "  vec_tile {96, 8}\n"
                            "  for i = 1, 24 do label(%s); x = exp(x); submit() end\n"
                            "  assemble(x, {0, 0}, output('y', 'fp32', {96, 1024}))\n"
                            "end }\n",
                            name);
    scratch_write("layers.lua", text);
    free(text);
}

Test(advice, findings_add_up_over_numbered_layers)
{
    const char *command = "run layers.lua --timing-only";
    write_layers("'layer' .. i .. '.fc1'");
    const char *out = cli_ok("%s --advise", command);
    expect_contains(out, "The same goes for 23 more labels");
    expect_contains(out, "try -D 'vec_tile.layer#.fc1=");
    cr_assert_lt(cycles_when_followed(command, "short_rows"),
                 0.8 * (double)stored("SELECT cycles FROM totals"));
}

Test(advice, findings_add_up_over_the_labels_of_one_line)
{
    write_layers("string.char(96 + i)");
    const char *out = cli_ok("run layers.lua --timing-only");
    expect_contains(out, "The same goes for 23 more labels");
    expect_contains(out, "-D vec_tile.a=");
    expect_contains(out, "-D vec_tile.x=");
}

Test(advice, pages_are_found_only_where_they_are_copied)
{
    scratch_write("pages.lua",
                  "return kernel { params = { style = 'copy' }, build = function(p)\n"
                  "  local q, k = input('q', 'fp16', {16, 128}), input('k', 'fp16', {16384, 128})\n"
                  "  local parts, rows = {}, tensor('fp16', {8192, 128})\n"
                  "  for i = 0, 63 do\n"
                  "    parts[i + 1] = view(k, {128, 128}, {i * 256, 0})\n"
                  "    if p.style == 'copy' then assemble(parts[i + 1], {i * 128, 0}, rows) end\n"
                  "  end\n"
                  "  rows = p.style == 'copy' and rows or cat(parts, 0)\n"
                  "  local s = matmul(q, rows, 'fp32', {trans_b = true})\n"
                  "  assemble(s, {0, 0}, output('s', 'fp32', {16, 8192}))\n"
                  "end }\n");
    expect_contains(cli_ok("run pages.lua --sched static --timing-only"),
                    "copies 2 MiB of its inputs into workspace unchanged, in 64 pieces, such as "
                    "those of 'k' at pages.lua:6");
    cr_assert_null(
        strstr(cli_ok("run pages.lua --sched static -D style=cat --timing-only"), "copies"));
    // PyPTO's compiler reads the parts in place.
    cr_assert_null(strstr(cli_ok("run pages.lua --sched fifo --timing-only"), "copies"));
}

static void expect_faster(const char *command, const char *kind)
{
    const double cycles = json_field(cli_ok("%s --advise --json", command), "cycles");
    cr_assert_lt(cycles_when_followed(command, kind), 0.9 * cycles, "%s", command);
}

Test(advice, the_code_of_many_small_ops_is_found)
{
    expect_faster(
        "run layernorm -D rows=96 -D cols=2048 -D vec_tile=1x128 --sched fifo --timing-only",
        "long_code");
}

Test(advice, columns_that_go_by_element_are_found)
{
    expect_faster("run reduce -D outer=16384 -D length=64 -D inner=1 -D vec_tile=128x64 "
                  "-D opt.combine_axis=0 --sched fifo --timing-only",
                  "columns");
}

Test(advice, a_chinese_label_is_cut_between_characters_and_takes_two_columns_for_each)
{
    write_layers("i < 24 and 'x' .. string.rep('\\u{5C42}', 30) or 'last'");
    const char *out = cli_ok("run layers.lua --timing-only");
    expect_contains(out, "\xe5\xb1\x82' take");
    // The first column is 61 wide, and two spaces part it from the next.
    expect_contains(out, short_printf("  %-61s  critical_share", "label").text);
}
