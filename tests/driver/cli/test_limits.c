// Each limit in docs/limits.md is status 2, and is named.
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(limits, .init = scratch_enter, .fini = scratch_leave);

static const char *refusal_of_build(const char *body)
{
    shell_ok("cat > k.lua <<'END'\nreturn kernel { build = function() %s end }\nEND", body);
    return cli_fails(2, "run k.lua --timing-only");
}

Test(limits, file_sizes)
{
    shell_ok("truncate -s 1048577 big.lua big.ini && truncate -s 1073741825 big.casm big.csv");
    expect_contains(cli_fails(2, "run big.lua"), "1 MiB");
    expect_contains(cli_fails(2, "run matmul --chip big.ini"), "1 MiB");
    expect_contains(cli_fails(2, "run big.casm"), "1 GiB");
    expect_contains(cli_fails(2, "sweep matmul --configs big.csv"), "1 GiB");
}

Test(limits, axes)
{
    expect_contains(refusal_of_build("input('x', 'fp16', {1, 1, 1, 1, 1, 1, 1})"), "6");
}

Test(limits, tensors_larger_than_hbm)
{
    expect_contains(cli_fails(2, "run matmul -D m=1000000 -D k=1000000 --timing-only"), "HBM");
    expect_contains(refusal_of_build("input('x', 'fp32', {1 << 40, 1 << 40})"), "HBM");
}

Test(limits, tile_ops)
{
    expect_contains(
        cli_fails(2, "run elementwise -D rows=100000 -D cols=4096 -D vec_tile=1x16 --timing-only"),
        "tile ops");
    expect_contains(
        cli_fails(
            2, "run matmul -D m=32768 -D n=32768 -D k=32768 -D cube_tile=16x16x16 --timing-only"),
        "tile ops");
}

Test(limits, configurations_in_a_sweep)
{
    expect_contains(
        cli_fails(2, "sweep matmul -D m=$(seq -s, 101) -D n=$(seq -s, 100) -D k=$(seq -s, 100)"),
        "configurations");
}

Test(limits, a_scripts_memory)
{
    expect_contains(refusal_of_build("local s = string.rep('x', 1 << 30)"), "1 GiB");
}

Test(limits, a_scripts_instructions)
{
    only_when_full();
    expect_contains(refusal_of_build("while true do pcall(function() while true do end end) end"),
                    "instructions");
}

Test(limits, values_that_would_not_fit_the_host)
{
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("ASan cannot start under a memory limit");
#endif
    static const char run[] =
        "ulimit -v 1000000 && cubesim run matmul -D m=32768 -D n=16 -D k=32768";
    const ShellResult result = shell("%s", run);
    cr_assert_eq(result.status, 2);
    expect_contains(result.err, "--timing-only");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM runs"), "0");
}
