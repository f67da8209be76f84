// Help, and what a mistyped command line is told.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(usage, .init = scratch_enter, .fini = scratch_leave);

Test(usage, every_command_has_help)
{
    static const char *const commands[] = {"run",   "emit",    "sweep",  "tune",
                                           "rerun", "compare", "report", "validate",
                                           "list",  "show",    "merge"};
    const char *overview = cli_ok("--help");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        expect_contains(overview, short_printf("\n  %s ", commands[i]).text);
        const char *help = cli_ok("%s --help", commands[i]);
        expect_contains(help, short_printf("usage: cubesim %s", commands[i]).text);
        expect_contains(help, "Examples:\n  cubesim ");
    }
    expect_contains(cli_ok("help run"), "--timing-only");
    expect_contains(cli_ok("help settings"), "opt.cube_l1_reuse");
    expect_contains(cli_ok("help metrics"), "handoff_hit_rate");
    expect_contains(cli_ok("--version"), "cubesim 0.");
    cr_assert(!file_exists("cubesim.db"));
}

Test(usage, a_script_or_a_bare_number_is_no_kernel)
{
    scratch_write("gate.py", "import pypto\n");
    expect_contains(cli_fails(2, "run gate.py"), "`python -m cubesim gate.py`");
    expect_contains(cli_fails(2, "tune 12"), "write run:12");
}

Test(usage, mistakes_are_status_2_with_a_way_out)
{
    static const struct {
        const char *arguments, *message;
    } mistakes[] = {
        {"", "usage: cubesim"},
        {"rnu matmul", "did you mean 'run'"},
        {"run", "usage: cubesim run KERNEL"},
        {"run matmul m=4", "-D m=4"},
        {"run matmul --chek", "did you mean '--check'"},
        {"run matmul --chec", "unknown option '--chec'; did you mean '--check'"},
        {"run matmul --time", "unknown option '--time'"},
        {"run matmul --output o", "does not apply to `run`"},
        {"run matmul -x", "unknown option '-x'"},
        {"run matmul -hx", "--help takes no value"},
        {"run matmul -D", "--define needs a value"},
        {"run matmul -5", "unexpected argument '-5'"},
        {"run matmul -- --json", "unexpected argument '--json'"},
        {"run matmul --check=yes", "takes no value"},
        {"run matmul --case", "needs a value"},
        {"run matmul --case --check", "needs a value"},
        {"run matmul --budget 3", "does not apply to `run`"},
        {"run matmul -D m", "NAME=VALUE"},
        {"run matmul --jobs 0", "--jobs"},
        {"run matmul --jobs many", "--jobs"},
        {"run matmul --check --timing-only", "drop one"},
        {"run matmul --outputs o --timing-only", "drop one"},
        {"run matmull", "'matmul'"},
        {"run absent.lua", "absent.lua"},
        {"run absent.casm", "absent.casm"},
        {"run matmul -D dtpye=fp16", "'dtype'"},
        {"run matmul -D cores.cub=4", "'cores.cube'"},
        {"run matmul -D sed=4", "'seed'"},
        {"run matmul -D opt.cube_nbufer=2", "cube_nbuffer"},
        {"run matmul -D cube_tile.matmull=128x128x128", "'matmul'"},
        {"run matmul -D cache.aa=bypass", "'a'"},
        {"run matmul -D cube_tile=512x512x512", "512"},
        {"run resolve --case tinny", "'tiny'"},
        {"run matmul --chip 910B9", "910B"},
        {"run matmul --sched fifi", "fifo"},
        {"run matmul --l2 hot", "cold"},
        {"run matmul --seed x", "seed"},
        {"run matmul --inputs absent", "absent"},
        {"run matmul --db absent/x.db", "absent/x.db"},
        {"run matmul --db .", "not a file"},
        {"emit matmul --stage task", "tasks"},
        {"list kernel", "kernels"},
        {"show nothing", "nothing"},
        {"report --db absent.db", "no such store"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const ShellResult result = shell("cubesim %s", mistakes[i].arguments);
        cr_assert_eq(result.status, 2, "`%s` gave %d", mistakes[i].arguments, result.status);
        cr_assert_str_empty(result.out, "`%s` printed %s", mistakes[i].arguments, result.out);
        expect_contains(result.err, mistakes[i].message);
    }
    cr_assert(!file_exists("absent.db"));
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM runs"), "0");
}

Test(usage, flags_may_be_spelled_in_any_usual_way)
{
    write_add_kernel();
    const char *json =
        cli_ok("run -Drows=3 --seed=7 -j1 --json -D rows=5 --define l2=warm -- add.lua");
    cr_assert_eq(json_field(json, "rows"), 5);
    cr_assert_eq(json_field(json, "seed"), 7);
    cr_assert_str_eq(json_field_text(json, "l2"), "warm");
}

Test(usage, a_parameter_may_not_take_one_of_our_names)
{
    static const char *const names[] = {"seed", "chip", "group", "cycles", "measured_us", "status"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        scratch_write(
            "k.lua",
            short_printf("return kernel { params = { %s = 1 }, build = function() end }", names[i])
                .text);
        expect_contains(cli_fails(2, "show k.lua"), names[i]);
    }
}

Test(usage, the_man_page_and_completion_come_from_the_tables)
{
    const char *page = cli_ok("help man");
    expect_contains(page, ".SS \\&cubesim run KERNEL");
    expect_contains(page, "\\-\\-timing\\-only");
    const char *completions = shell_ok("source <(cubesim help completion)\n"
                                       "try() { COMP_WORDS=(cubesim \"$@\"); COMP_CWORD=$#; "
                                       "_cubesim; echo \"${COMPREPLY[*]}\"; }\n"
                                       "try em; try run soft; try run x --timi; try run x --l2 w; "
                                       "try list ch; try run x --chip 910B4");
    cr_assert_str_eq(completions, "emit\nsoftmax\n--timing-only\nwarm\nchips\n910B4\n");
}

Test(usage, what_show_prints_can_be_run)
{
    expect_contains(cli_ok("list kernels"), "mla_decode");
    expect_contains(cli_ok("list chips"), "910B4");
    expect_contains(cli_ok("show ops"), "sigmoid");
    expect_contains(cli_ok("show resolve | tee mine.lua"), "tiny: ");
    cli_ok("show 910B3 > mine.ini");
    cr_assert_eq(json_field(cli_ok("run mine.lua --case tiny --chip mine.ini --json"), "cycles"),
                 json_field(cli_ok("run resolve --case tiny --chip 910B3 --json"), "cycles"));
}

Test(usage, a_failed_write_is_an_error)
{
    expect_contains(cli_fails(2, "list kernels > /dev/full"), "standard output");
}

Test(usage, a_kernel_may_be_named_as_a_setting_but_not_two)
{
    expect_contains(cli_ok("emit -D kernel=resolve --case tiny --stage graph"), "input_a");
    expect_contains(cli_fails(2, "run matmul -D kernel=resolve"), "two kernels are named");
}

Test(usage, a_setting_given_twice_takes_the_later_value_and_says_so)
{
    const ShellResult twice = shell("cubesim run softmax -D rows=8 -D rows=16 --l2 warm -D l2=cold "
                                    "-D cols=32 -D cols=32 --json");
    cr_assert_eq(json_field(twice.out, "rows"), 16);
    expect_contains(twice.err, "rows is set twice, so 16 replaces 8");
    expect_contains(twice.err, "l2 is set twice, so cold replaces warm");
    cr_assert_null(strstr(twice.err, "cols"));
}
