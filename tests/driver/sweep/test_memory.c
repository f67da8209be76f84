// Work that the host cannot hold is refused, and costs a batch no more than its own row.
#include "base/text.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

static void set_up(void)
{
    scratch_enter();
    scratch_write("k.lua", "return kernel { params = { tiles = 1, ops = 0, stuck = false },\n"
                           "build = function(p)\n"
                           "  if p.stuck then require 'stuck' end\n"
                           "  vec_tile { 8 }\n"
                           "  local x = input('x', 'fp32', { 8 * p.tiles })\n"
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
    const ShellResult result = shell("ulimit -v 102400 && cubesim %s", arguments);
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
        {"matmul -D m=32768 -D n=32768 -D k=16 -D cube_tile=16x16x16", "than the 100 MiB of host"},
        {"hand.lua", "hand.lua:3: a program of so many tasks"},
        {"k.lua -D ops=4000000", "k.lua:6: a kernel of so many ops"},
        {"matmul -D m=2048 -D n=2048 -D k=2048 -D cube_tile=16x16x16 --timeline", "a timeline"},
        {"hog.lua", "exhausted the host's memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_contains(
            with_little_memory(2, short_printf("run %s --timing-only", cases[i][0]).text).err,
            cases[i][1]);
}
