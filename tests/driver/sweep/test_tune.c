#include "base/text.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(tune, .init = scratch_enter, .fini = scratch_leave);

// Its tiles are far too small, and most of its time is in `product`.
static const char CLUMSY[] =
    "return kernel { sched = 'static', build = function()\n"
    "  local a, b = input('a', 'fp16', {96, 512}), input('b', 'fp16', {512, 480})\n"
    "  local x = input('x', 'fp16', {16, 16})\n"
    "  cube_tile {16, 16, 16} vec_tile {16, 64}\n"
    "  label 'product' local c = matmul(a, b, 'fp32')\n"
    "  label 'scale' assemble(c * 2, {0, 0}, output('c', 'fp32', {96, 480}))\n"
    "  label 'trifle' assemble(matmul(x, x, 'fp16'), {0, 0}, output('y', 'fp16', {16, 16}))\n"
    "end }";

Test(tune, improves_within_its_budget_and_prints_a_command_that_repeats_it)
{
    scratch_write("my kernel.lua", CLUMSY);
    const double before =
        json_field(cli_ok("run 'my kernel.lua' --timing-only --json --db one.db"), "cycles");
    const char *best = cli_ok("tune 'my kernel.lua' --budget 8 --json");
    cr_assert_lt(json_field(best, "cycles"), before / 1.5);
    cr_assert_eq(json_field(best, "default_cycles"), before);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) <= 8, min(cycles) FROM run_summary"),
                     short_printf("1|%.0f", json_field(best, "cycles")).text);
    cr_assert_str_eq(
        sql_text("cubesim.db",
                 "SELECT count(*) FROM sweep_cells WHERE name LIKE '%%.trifle' AND value != ''"),
        "0");

    const char *command = json_field_text(best, "command");
    cr_assert_eq(json_field(shell_ok("%s --check --json --db one.db", command), "cycles"),
                 json_field(best, "cycles"));
    expect_contains(cli_ok("tune 'my kernel.lua' --budget 8"), command);
}

Test(tune, an_interrupt_keeps_the_runs_that_have_finished)
{
    // The search is far too long to end by itself.
    const ShellResult result = shell("cubesim tune mla_decode --case low --budget 100000 &"
                                     "until cubesim report 1 >/dev/null 2>&1; do kill -0 $! || "
                                     "exit 9; sleep 0.02; done; kill -INT $!; wait $!");
    cr_assert_eq(result.status, 2, "%s", result.err);
    expect_contains(result.err, "interrupted");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT min(cycles) > 0 FROM run_summary"), "1");
}

Test(tune, does_not_depend_on_the_threads)
{
    const char *tune =
        "cubesim tune matmul -D m=100 -D n=300 -D k=256 --budget 8 %s --db %d.db >/dev/null && "
        "cubesim report --sweep 1 --csv - --db %d.db";
    const char *one = shell_ok(tune, "--jobs 1", 1, 1), *many = shell_ok(tune, "--jobs 4", 2, 2);
    cr_assert_str_eq(without_run_ids(one), without_run_ids(many));
    cr_assert_null(strstr(column_of(one, "status"), "illegal"));
}

Test(tune, the_seed_chooses_among_values_that_look_alike)
{
    scratch_write(
        "k.lua",
        "return kernel { sched = 'static', params = { word = 'a' }, build = function()\n"
        "label 'main' assemble(exp(input('x', 'fp32', {8})), {0}, output('y', 'fp32', {8})) end }");
    for (int seed = 0; seed < 4; seed++)
        cli_ok("tune k.lua -D word=a,b,c,d,e,f,g,h -D vec_tile.main=8 --budget 2 --seed %d", seed);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(DISTINCT value) > 1 FROM sweep_cells "
                                            "WHERE name = 'word' AND position = 1"),
                     "1");
}

Test(tune, a_budget_of_one_returns_the_default)
{
    const char *best = cli_ok("tune softmax -D rows=8 -D cols=64 --budget 1 --json");
    cr_assert_eq(json_field(best, "speedup"), 1);
    cr_assert_str_eq(json_field_text(best, "command"), "cubesim run softmax -D rows=8 -D cols=64");
    expect_contains(cli_fails(2, "tune matmul --budget 0"), "--budget");
    expect_contains(cli_fails(2, "tune matmul -D cube_tile=512x64x512"), "L0C");
}

Test(tune, searches_a_kernels_space_and_holds_what_is_given)
{
    scratch_write("k.lua", "return kernel { sched = 'static', params = { waste = 9, also = 5 },\n"
                           "space = { waste = {9, 4, 0}, also = {0, 5} }, build = function(p)\n"
                           "  local x = input('x', 'fp32', {4, 4096})\n"
                           "  for _ = 0, p.waste + p.also do x = exp(x) end\n"
                           "  assemble(x, {0, 0}, output('y', 'fp32', {4, 4096})) end }");
    const char *best = cli_ok("tune k.lua -D also=5 -D l2=cold,warm --budget 12 --json");
    cr_assert_eq(json_field(best, "waste"), 0);
    cr_assert_eq(json_field(best, "also"), 5);
    cr_assert_str_eq(json_field_text(best, "l2"), "warm");
}

Test(tune, goes_through_a_small_space_and_stops)
{
    cli_ok("emit softmax -D rows=8 -D cols=64 -o k.casm");
    const char *best =
        cli_ok("tune k.casm -D l2=cold,warm -D hbm.gb_per_s=800,1600 --seed 0,1 --json");
    cr_assert_eq(json_field(best, "tune_runs"), 8);
}

Test(tune, forty_runs_come_within_two_percent_of_a_grid)
{
    only_when_full();
    const struct {
        const char *shape, *rows, *cols;
    } cases[] = {
        {"-D m=2048 -D n=2048 -D k=2048", "64 96 128 192 256", "64 96 128 192 256 512"},
        {"-D m=32 -D n=7168 -D k=2048", "16 32", "32 64 96 128 192 256 320 512"},
        {"-D m=256 -D n=256 -D k=16384", "32 48 64 96 128 256", "32 64 96 128 256"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ShortText db = short_printf("grid%zu.db", i);
        cli_ok("sweep matmul %s --db %s -D cube_tile=$(for m in %s; do for n in %s; do"
               " for k in 32 64 128 256 512; do for l1 in 1 2 4; do"
               " echo ${m}x${m}x${k}x$((k * l1))x${n}x${n}; done; done; done; done | paste -sd,)",
               cases[i].shape, db.text, cases[i].rows, cases[i].cols);
        const double grid = strtod(sql_text(db.text, "SELECT min(cycles) FROM run_summary"), NULL);
        const char *best = cli_ok("tune matmul %s --budget 40 --json", cases[i].shape);
        cr_log_info("%s: %s legal tiles, best %.0f; default %.0f, tuned %.0f", cases[i].shape,
                    sql_text(db.text, "SELECT count(*) FROM runs"), grid,
                    json_field(best, "default_cycles"), json_field(best, "cycles"));
        cr_expect_leq(json_field(best, "cycles"), 1.02 * grid, "%s", cases[i].shape);
    }
}

Test(tune, improves_mla_decode)
{
    only_when_full();
    cr_assert_gt(json_field(cli_ok("tune mla_decode --case high --budget 40 --json"), "speedup"),
                 1.01);
}

Test(tune, starts_from_an_alternative_that_compiles)
{
    const char *tune =
        "tune matmul -D m=512 -D n=512 -D k=64 --budget 3 --json -D cube_tile=512x64x512";
    cr_assert_str_eq(json_field_text(cli_ok("%s,128x64x128 --l2 cold,warm", tune), "cube_tile"),
                     "128x64x128");
    expect_contains(cli_fails(2, "%s,512x32x512", tune), "512x64x512");
}

Test(tune, goes_by_time_where_clocks_differ)
{
    // Waits that are fixed in nanoseconds take fewer cycles of the slower clock.
    shell_ok("cubesim emit matmul -D m=64 -D n=64 -D k=64 -o a.casm");
    const char *best = cli_ok("tune a.casm -D cores.clock_mhz=900,1800 --json");
    cr_assert_eq(json_field(best, "cores.clock_mhz"), 1800);
    cr_assert_gt(json_field(best, "cycles"), json_field(best, "default_cycles"));
    cr_assert_gt(json_field(best, "speedup"), 1);
}

// Each unit of `waste` is another pass over x, so 200 of them are far behind 0, and 1 is close.
Test(tune, abandons_what_cannot_win_and_gives_it_no_figures)
{
    scratch_write("k.lua", "return kernel { sched = 'static', params = { waste = 0 },\n"
                           "build = function(p) local x = input('x', 'fp32', {4, 1024})\n"
                           "  label 'main' for _ = 0, p.waste do x = abs(x) end\n"
                           "  assemble(x, {0, 0}, output('y', 'fp32', {4, 1024})) end }");
    const char *tune = "tune k.lua -D waste=0,1,200 -D vec_tile.main=4x1024 --budget 30";
    expect_contains(cli_ok("%s", tune), " abandoned as too slow)");
    const char *rows =
        "SELECT DISTINCT value, status, run_id NOT NULL FROM sweep_rows"
        " JOIN sweep_cells USING (sweep_id, position) WHERE name = 'waste' ORDER BY 1";
    cr_assert_str_eq(sql_text("cubesim.db", "%s", rows), "0|ok|1\n1|ok|1\n200|abandoned|0");
    expect_contains(cli_ok("report --sweep 1"), "\nNot ranked\n  abandoned waste=200");
    cr_assert_str_eq(cli_ok("report --sweep 1 --csv - | grep abandoned | grep -c 'stopped\",,*$'"),
                     cli_ok("report --sweep 1 --csv - | grep -c abandoned"));
    cli_ok("report --sweep 1 --html page.html");
}

// A check must see every trial through, so it shows what the search does with all their times.
Test(tune, goes_the_same_way_as_if_it_abandoned_nothing)
{
    const char *tune = "tune softmax -D rows=96 -D cols=512 -D vec_tile=2x512,1x16 --budget 10";
    const char *cells = "SELECT position, name, value FROM sweep_cells";
    cli_ok("%s --jobs 4 --db quick.db && cubesim %s --check --db whole.db", tune, tune);
    cr_assert_str_eq(sql_text("quick.db", "%s", cells), sql_text("whole.db", "%s", cells));
    const char *any = "SELECT max(status = 'abandoned') FROM sweep_rows";
    cr_assert_str_eq(sql_text("quick.db", "%s", any), "1");
    cr_assert_str_eq(sql_text("whole.db", "%s", any), "0");

    cli_ok("%s --jobs 1 --db one.db", tune);
    cr_assert_str_eq(without_run_ids(cli_ok("report --sweep 1 --csv - --db one.db")),
                     without_run_ids(cli_ok("report --sweep 1 --csv - --db quick.db")));
}

// The advice adds `cache.w` to the settings after the first row is stored.
Test(tune, its_csv_has_every_figure_under_its_name)
{
    scratch_write("k.lua",
                  "return kernel { sched = 'static', build = function()\n"
                  "  local a = input('a', 'fp16', {1024, 256})\n"
                  "  local w = input('w', 'fp16', {256, 1024}, {cache = 'bypass'})\n"
                  "  cube_tile {64, 64, 64}\n"
                  "  assemble(matmul(a, w, 'fp16'), {0, 0}, output('y', 'fp16', {1024, 1024}))\n"
                  "end }");
    cli_ok("tune k.lua --budget 3");
    const char *csv = cli_ok("report --sweep 1 --csv -");
    expect_contains(column_of(csv, "cache.w"), "default");
    cr_assert_str_eq(column_of(csv, "macs"), "268435456|268435456|268435456");
}
