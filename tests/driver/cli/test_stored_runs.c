// A stored run as a kernel: run:ID.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(stored_runs, .init = scratch_enter, .fini = scratch_leave);

// It copies the first n rows of x, each of 32 bytes. n is generated from a parameter.
static void write_rows_kernel(void)
{
    scratch_write("factor.lua", "return 1\n");
    scratch_write("rows.lua",
                  "local factor = require 'factor'\n"
                  "return kernel { params = { used = 2, rows = 8, lists = 1 },\n"
                  "  cases = { wide = { rows = 16, used = 5 }, few = { used = 1 } },\n"
                  "  build = function(p)\n"
                  "    local n = at(input('n', 'int32', {p.lists}, {init = p.used}), 0)\n"
                  "    local x = input('x', 'fp32', {p.rows, 8})\n"
                  "    assemble(view(x, {n, 8}, {0, 0}) * factor, {0, 0},\n"
                  "             output('out', 'fp32', {n, 8}))\n"
                  "  end }\n");
}

static int rows_written(const char *arguments)
{
    const double run_id = json_field(cli_ok("run %s --json", arguments), "run_id");
    return (int)strtol(
        sql_text("cubesim.db", "SELECT write_bytes / 32 FROM totals WHERE run_id = %.0f", run_id),
        NULL, 10);
}

static double cycles_of(const char *arguments)
{
    return json_field(cli_ok("run %s --timing-only --json", arguments), "cycles");
}

Test(stored_runs, it_is_the_same_run_with_its_files_gone)
{
    write_rows_kernel();
    scratch_write("slow.ini",
                  "[chip]\nformat = 1\nname = slow\nbase = 910B4\n[hbm]\ngb_per_s = 50\n");
    const char *program = cli_ok("emit rows.lua --chip slow.ini -D used=3 | grep -v '#'");
    cli_ok("run rows.lua --chip slow.ini -D used=3 --l2 warm");
    shell_ok("rm *.lua *.ini");
    cr_assert_str_eq(json_field_text(cli_ok("run run:1 --check --json"), "kernel"), "rows.lua");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(DISTINCT key || chip_key) FROM runs"),
                     "1");
    cr_assert_str_eq(cli_ok("emit run:1 | grep -v '#'"), program);
    expect_contains(cli_ok("show run:1"), "require 'factor'");
    expect_contains(cli_ok("show run:1"), "--   l2=warm");
    expect_contains(cli_ok("compare run:1 run:2"), "the same time");

    // The new run needs nothing of the old one.
    sql_text("cubesim.db",
             "DELETE FROM runs WHERE id = 1; DELETE FROM run_sources WHERE run_id = 1");
    expect_contains(cli_ok("rerun 2"), "the same as before");
}

Test(stored_runs, new_settings_act_as_on_the_kernel)
{
    static const char *const settings[] = {
        "-D m=512",  "--chip 910B4",    "-D hbm.gb_per_s=100",  "--sched fifo",
        "--l2 warm", "-D cores.cube=3", "-D cube_tile=32x32x32"};
    static const char first[] = "matmul -D m=256 -D n=512 -D k=1024 -D cores.cube=2";
    const double before = cycles_of(first);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const double direct = cycles_of(short_printf("%s %s", first, settings[i]).text);
        cr_assert_neq(direct, before, "%s", settings[i]);
        cr_assert_eq(cycles_of(short_printf("run:1 %s", settings[i]).text), direct, "%s",
                     settings[i]);
    }
}

Test(stored_runs, a_tile_for_all_labels_replaces_the_stored_tile_of_one)
{
    cli_ok("run " SMALL_MATMUL " -D cube_tile.matmul=16x16x16");
    cli_ok("run run:1 -D cube_tile=32x32x32");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT cube_tile FROM labels ORDER BY run_id"),
                     "16x16x16\n32x32x32");
}

Test(stored_runs, a_new_case_replaces_the_old_and_keeps_what_was_given_besides)
{
    write_rows_kernel();
    cli_ok("run rows.lua --case wide -D used=7 -D lists=3");
    const char *json = cli_ok("run run:1 --case few --json");
    cr_assert_eq(json_field(json, "used"), 1);
    cr_assert_eq(json_field(json, "rows"), 8);
    cr_assert_eq(json_field(json, "lists"), 3);
    expect_contains(cli_fails(2, "run run:1 --case wid"), "did you mean 'wide'");
}

Test(stored_runs, a_generated_input_follows_its_parameter_and_a_supplied_one_stays)
{
    write_rows_kernel();
    shell_ok("mkdir three four && printf '\\3\\0\\0\\0' > three/n.bin && "
             "printf '\\4\\0\\0\\0' > four/n.bin");
    cr_assert_eq(rows_written("rows.lua"), 2);
    cr_assert_eq(rows_written("rows.lua --inputs three"), 3);
    shell_ok("rm -r three");
    cr_assert_eq(rows_written("run:1 -D used=6"), 6);
    cr_assert_eq(rows_written("run:2 -D used=6"), 3);
    cr_assert_eq(rows_written("run:2 --inputs four"), 4);
    expect_contains(cli_fails(2, "run run:2 -D lists=2"), "supply it with --inputs");
}

Test(stored_runs, generated_inputs_may_be_compared_with_golden_files)
{
    write_rows_kernel();
    cli_ok("run rows.lua --outputs expected");
    cli_ok("run run:1 --golden expected");
    cli_fails(1, "run run:1 --golden expected --seed 1");
}

Test(stored_runs, a_saved_program_keeps_its_limits)
{
    cli_ok("emit " SMALL_MATMUL " -o p.casm");
    const double warm = cycles_of("p.casm --l2 warm -D hbm.gb_per_s=100");
    cli_ok("run p.casm && rm p.casm");
    cr_assert_eq(cycles_of("run:2 --l2 warm -D hbm.gb_per_s=100"), warm);
    expect_contains(cli_fails(2, "run run:2 -D cube_tile=16x16x16"), "recompiling");
    cli_ok("show run:2 > again.casm && cubesim run again.casm");
}

Test(stored_runs, a_sweep_resumes_and_names_the_same_run_after_a_merge)
{
    write_rows_kernel();
    cli_ok("run rows.lua --db mine.db");
    shell_ok("rm *.lua");
    scratch_write("rows.csv", "kernel,Used\nrun:1,2\nrun:1,4\n");
    expect_contains(shell("cubesim sweep --configs rows.csv --db mine.db").err,
                    "simulated 1; 1 were");

    cli_ok("run " SMALL_MATMUL " --db all.db && cubesim merge mine.db --db all.db");
    cr_assert_str_eq(cli_ok("report --sweep 1 --db all.db --csv - | cut -d, -f1,2"),
                     "kernel,used\nrun:2,2\nrun:2,4\n");
    shell_ok("sed -i s/run:1/run:2/ rows.csv");
    expect_contains(shell("cubesim sweep --configs rows.csv --db all.db").err,
                    "simulated 0; 2 were");
    cr_assert_str_eq(sql_text("all.db", "SELECT count(*) FROM sweeps"), "1");
}

Test(stored_runs, the_command_that_tune_prints_gives_its_time)
{
    cli_ok(
        "run matmul -D m=256 -D n=256 -D k=256 -D cube_tile=16x16x16 --timing-only --db 'my db'");
    const char *best = cli_ok("tune run:1 --budget 4 --json --db 'my db'");
    cr_assert_gt(json_field(best, "speedup"), 1);
    cr_assert_eq(json_field(shell_ok("%s --json", json_field_text(best, "command")), "cycles"),
                 json_field(best, "cycles"));
}

Test(stored_runs, a_run_that_is_not_there_is_refused)
{
    expect_contains(cli_fails(2, "run run:1"), "there is no such store");
    cr_assert_not(file_exists("cubesim.db"));
    cli_ok("run " SMALL_MATMUL);
    expect_contains(cli_fails(2, "run run:7"), "there is no run 7; the latest is 1");
    expect_contains(cli_fails(2, "show run:last"), "not a run id");
    expect_contains(cli_fails(2, "sweep -D kernel=run:1,run:2 -D m=32"), "there is no run 2");
    expect_contains(cli_fails(2, "emit run:1 -o cubesim.db"), "would overwrite the store");
    write_add_kernel();
    shell_ok("mv add.lua run:1.lua && cubesim run run:1.lua -D rows=3");
}
