// --strict, on each command that runs kernels.
#include "base/memory.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(strict, .init = scratch_enter, .fini = scratch_leave);

#define COMPLAINT "mine.lua:3: not on the chip: vfill: "

static void write_schedule(void)
{
    shell_ok("cat > mine.lua <<'END'\n"
             "local ones = routine('ones', 'vector', function(y)\n"
             "  local row = buffer('row', 'ub', y.dtype, y.shape)\n"
             "  vfill(row, 1)\n"
             "  barrier 'ALL'\n"
             "  move(y, row)\n"
             "end)\n"
             "return kernel { params = { dtype = 'int8', n = 64 }, space = { n = { 32, 64 } },\n"
             "  build = function(p) task(ones, { output('y', p.dtype, { p.n }) }) end }\n"
             "END");
}

Test(strict, a_schedule_that_the_chip_cannot_run_still_runs_without_it)
{
    write_schedule();
    static const char *const commands[] = {"run mine.lua", "rerun 1", "emit mine.lua",
                                           "sweep mine.lua -D n=96,128", "tune mine.lua"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const ShellResult result = shell("cubesim %s --jobs 1", commands[i]);
        cr_assert_eq(result.status, 0, "%s", result.err);
        expect_contains(result.err, COMPLAINT);
        cr_assert_null(strstr(strstr(result.err, COMPLAINT) + 1, COMPLAINT), "%s", result.err);
        // The store holds these runs by now, and must not answer for them.
        expect_contains(cli_fails(1, "%s --strict --jobs 1", commands[i]), COMPLAINT);
    }
    cli_ok("run mine.lua -D dtype=int16 --strict");
}
