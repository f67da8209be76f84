#include "base/text.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(compare, .init = scratch_enter, .fini = scratch_leave);

static const char TWO_STAGES[] =
    "local shapes = require 'shapes'\n"
    "return kernel { sched = 'static', build = function()\n"
    "  local rows = at(input('rows', 'int32', {1}, {init = 128}), 0)\n"
    "  local a, b = input('a', 'fp16', shapes.a), input('b', 'fp16', shapes.a)\n"
    "  label 'product' local c = matmul(view(a, {rows, 256}, {0, 0}), b, 'fp32')\n"
    "  label 'scale' assemble(c * 2, {0, 0}, output('c', 'fp32', {rows, 256}))\n"
    "end }";

static void write_kernel(void)
{
    scratch_write("k.lua", TWO_STAGES);
    scratch_write("shapes.lua", "return { a = {256, 256} }");
}

// The sum of a section's deltas.
static double section_total(const char *csv, const char *section)
{
    double total = 0;
    const char *delta = column_of(csv, "delta_2");
    for (const char *name = column_of(csv, "section"); name;
         name = strchr(name, '|'), delta = strchr(delta, '|')) {
        const int separator = *name == '|';
        name += separator;
        delta += separator;
        if (text_after(name, section))
            total += strtod(delta, NULL);
    }
    return total;
}

Test(compare, traces_a_difference_to_its_label)
{
    write_kernel();
    const double slow =
        json_field(cli_ok("run k.lua -D cube_tile.product=16x16x16 --json"), "cycles");
    const double fast =
        json_field(cli_ok("run k.lua -D cube_tile.product=32x256x64 --json"), "cycles");
    const char *report = cli_ok("compare 1 2 --csv out.csv"), *csv = file_text("out.csv");
    expect_contains(report, short_printf("Run 2 is %.3fx faster than run 1", slow / fast).text);
    expect_contains(report, "The difference lies in product");
    expect_contains(csv, "section,name,run_1,run_2,delta_2,change_2\nsetting,cube_tile.product,"
                         "16x16x16,32x256x64,,\n");
    cr_assert_null(strstr(csv, "setting,sched"));
    cr_assert_eq(strstr(csv, "\nlabel,"), strstr(csv, "\nlabel,product,"));
    cr_assert_eq(section_total(csv, "label|"), fast - slow);
    cr_assert_eq(section_total(csv, "cause|"), fast - slow);
    expect_contains(cli_fails(2, "compare 1 9"), "no run 9");
}

Test(compare, rerun_needs_nothing_but_the_store)
{
    write_kernel();
    scratch_write("chip.ini", "[chip]\nformat = 1\nbase = 910B4\n[cores]\ncube = 3\n");
    shell_ok("mkdir in && printf '\\100\\0\\0\\0' > in/rows.bin");
    const char *first = cli_ok("run k.lua --chip chip.ini --inputs in --check --json");
    cr_assert_eq(json_field(first, "macs"), 64 * 256 * 256);
    shell_ok("rm -r k.lua shapes.lua chip.ini in");
    const char *report = cli_ok("rerun 1");
    expect_contains(report, "the same as before; its check passes");
    expect_contains(report, "identical");
}

Test(compare, rerun_names_what_differs)
{
    write_kernel();
    shell_ok("mkdir in && head -c 131072 /dev/zero > in/a.bin && cubesim run k.lua --inputs in && "
             "head -c 131072 /dev/zero | tr '\\0' '\\1' > in/a.bin");
    sql_text("cubesim.db", "UPDATE metrics SET cycles = cycles + 1");
    sql_text("cubesim.db", "UPDATE runs SET build = 'earlier'");
    const char *report = cli_ok("rerun 1");
    expect_contains(report, "DIFFERS");
    expect_contains(report, "earlier");
    expect_contains(report, "input a");
}

Test(compare, rerun_says_that_it_leaves_out_the_golden_files)
{
    const char *run = "run softmax -D rows=8 -D cols=64";
    shell_ok("cubesim %s --outputs g && cubesim %s --golden g", run, run);
    expect_contains(shell("cubesim rerun 2").err,
                    "was compared with g/out.npy, and this one is not");
}

Test(compare, a_missing_chip_figure_is_named_and_not_taken_for_zero)
{
    cli_ok("sweep softmax -D rows=8 -D cols=64,128");
    sql_text("cubesim.db", "DELETE FROM chip_figures WHERE name = 'runtime.stitch_ns'");
    expect_contains(cli_fails(2, "compare 1 2"), "lacks the figure runtime.stitch_ns");
}
