// Work that the host cannot hold is refused, and costs a batch no more than its own row.
#include "base/text.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <signal.h>

static void set_up(void)
{
    scratch_enter();
    scratch_write("k.lua",
                  "return kernel { params = { tiles = 1, ops = 0, merged = 0, stuck = false },\n"
                  "build = function(p)\n"
                  "  if p.stuck then require 'stuck' end\n"
                  "  vec_tile { 8 } option('vec_nbuffer', p.merged)\n"
                  "  local x = input('x', 'fp32', { 8 * (p.tiles + p.merged) })\n"
                  "  for _ = 1, p.ops do x = abs(x) end\n"
                  "  assemble(exp(x), { 0 }, output('y', 'fp32', x.shape))\n"
                  "end }");
}

TestSuite(memory, .init = set_up, .fini = scratch_leave);

static ShellResult with_little_memory(int status, const char *arguments)
{
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("ASan cannot start under a memory limit");
#endif
    const ShellResult result = shell("ulimit -v 102400 -t 60 && cubesim %s", arguments);
    cr_assert_eq(result.status, status, "%s: status %d: %s", arguments, result.status, result.err);
    return result;
}

// The last resort says "out of memory", and names neither the cause nor the limit.
Test(memory, each_table_is_refused_before_the_host_runs_out)
{
    scratch_write("hand.lua", "return kernel { build = function()\n"
                              "  local idle = routine('idle', 'vector', function() end)\n"
                              "  for _ = 1, 5000000 do task(idle, {}, { core = 0 }) end\n"
                              "end }");
    scratch_write("hog.lua", "return kernel { build = function() string.rep('x', 1 << 28) end }");
    static const char *const cases[][2] = {
        {"k.lua -D tiles=5000000", "k.lua:7: a program of so many tasks"},
        {"matmul -D m=32768 -D n=32768 -D k=16 -D cube_tile=16x16x16", "so many tiles"},
        {"hand.lua", "hand.lua:3: a program of so many tasks"},
        {"k.lua -D ops=4000000", "k.lua:6: a kernel of so many ops"},
        {"matmul -D m=4096 -D n=4096 -D k=512 -D cube_tile=16x16x16 --timeline", "a timeline"},
        {"hog.lua", "exhausted the host's memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_contains(
            with_little_memory(2, short_printf("run %s --timing-only", cases[i][0]).text).err,
            cases[i][1]);
}

// No budget covers a task until it is complete, so merging this many tiles makes an allocation
// fail.
#define TOO_MANY "65536"

Test(memory, a_row_that_is_too_large_gets_its_reason_and_the_rest_run)
{
    expect_contains(with_little_memory(2, "run k.lua -D merged=" TOO_MANY).err, "out of memory");
    const char *grids[] = {"tiles=3,5000000,4", "merged=8," TOO_MANY ",16"};
    const char *jobs[] = {"1 --db one.db", "1 --db one.db", "3 --db three.db"};
    for (size_t grid = 0; grid < COUNT_OF(grids); grid++) {
        for (size_t i = 0; i < COUNT_OF(jobs); i++) {
            const ShortText sweep =
                short_printf("sweep k.lua -D %s --csv - --jobs %s", grids[grid], jobs[i]);
            const char *csv = with_little_memory(0, sweep.text).out;
            cr_assert_str_eq(column_of(csv, "status"), "ok|illegal|ok", "%s", sweep.text);
            expect_contains(column_of(csv, "error"), "100 MiB of host memory");
        }
    }
    cr_assert_str_eq(sql_text("one.db", "SELECT count(*) FROM runs"), "4");
}

Test(memory, a_tune_and_a_validation_go_on_too)
{
    scratch_write("in.csv", "kernel,merged,measured_us\nk.lua," TOO_MANY ",3\nk.lua,8,3\n");
    cr_assert_str_eq(column_of(with_little_memory(0, "validate in.csv --csv -").out, "status"),
                     "illegal|ok");
    // The tile and the merging are pinned, or the search would shrink the task before it grew.
    with_little_memory(0, "tune k.lua -D vec_tile=8,8 -D opt.vec_nbuffer=" TOO_MANY
                          " -D merged=8," TOO_MANY " --budget 12 --db tune.db");
    cr_assert_str_eq(
        sql_text("tune.db", "SELECT count(*) > 0 FROM sweep_rows WHERE error LIKE '%%exhausted%%'"),
        "1");
}

// A bundled kernel's failures are final, but for this one. The larger table takes 117 MiB.
Test(memory, a_row_is_tried_again_once_there_is_more)
{
    const char *sweep = "sweep embedding -D tokens=4 -D table_rows=8,60000 --check --csv -";
    cr_assert_str_eq(column_of(with_little_memory(0, sweep).out, "status"), "ok|illegal");
    cr_assert_str_eq(column_of(cli_ok("%s", sweep), "status"), "ok|ok");
}

// The module is a pipe, so its row waits in the middle of a trial until the script has signalled
// the child process. The script does so `count` times, and prints the sweep's CSV.
static ShellResult signal_stuck_row(const char *signal, int jobs, int count)
{
    return shell("rm -f stuck.lua cubesim.db && mkfifo stuck.lua\n"
                 "cubesim sweep k.lua -D stuck=false,true -D tiles=2 --jobs %d --csv - &\n"
                 "for _ in $(seq %d); do\n"
                 "  exec 3>stuck.lua\n"
                 "  child=$(grep -s -l -x \"PPid:.$!\" /proc/[0-9]*/status | cut -d/ -f3)\n"
                 "  mv stuck.lua old.lua && mkfifo stuck.lua && kill -%s $child\n"
                 "done\n"
                 "wait $!",
                 jobs, count, signal);
}

Test(memory, a_row_that_the_host_kills_is_blamed_once_it_has_died_alone, .timeout = 120)
{
    for (int jobs = 1; jobs <= 2; jobs++) {
        const ShellResult result = signal_stuck_row("KILL", jobs, jobs);
        cr_assert_eq(result.status, 0, "%s", result.err);
        cr_assert_str_eq(column_of(result.out, "status"), "ok|illegal");
        expect_contains(column_of(result.out, "error"), "was killed");
    }
    // Any other signal ends the sweep, as it would a single process.
    cr_assert_eq(signal_stuck_row("USR1", 1, 1).status, 128 + SIGUSR1);
}
