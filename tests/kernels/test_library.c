// The schedules of tiling=library. Their values are tested beside each operator's other goldens.
#include "tests/kernels/trial.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TRIAL_SUITE(library);

Test(library, rules_match_cases_worked_by_hand)
{
    static const char *const groups[] = {"blocks",     "steps", "patches", "splits",
                                         "full_loads", "int8",  "rows"};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        expect_checks(SOURCE_DIR "/tests/kernels/library_rules.lua",
                      short_printf("rules=%s", groups[i]).text);
}

static const char *tiles_of(const char *request)
{
    return cli_ok("emit %s -D tiling=library --stage tiles", request);
}

Test(library, a_stated_tile_wins)
{
    expect_contains(tiles_of("matmul"), "tile 96x96x64x512x256x256x256");
    expect_contains(tiles_of("matmul -D cube_tile=32x64x48"), "tile 32x64x48,");
    // The library's shorter step brings its longer one along, unless both are stated.
    expect_contains(tiles_of("matmul -D cube_tile=256x256x64x256x128x128"),
                    "tile 256x256x64x256x512x128x128");
    expect_contains(tiles_of("matmul -D cube_tile=256x256x64x256x128x128x128"),
                    "tile 256x256x64x256x128x128x128");
    expect_contains(tiles_of("rmsnorm -D cols=4096"), "1x4096");
    expect_contains(tiles_of("rmsnorm -D cols=4096 -D vec_tile=2x4096"), "2x4096");
}

Test(library, a_stated_swizzle_wins_over_a_split_of_k)
{
    const char *request = "emit matmul -D tiling=library -D m=256 -D n=256 -D k=9216 --stage graph";
    expect_contains(cli_ok("%s", request), "workspace");
    expect_contains(cli_ok("%s -D swizzle=2", request), "split_k 1 swizzle 2");
}

Test(library, only_large_unaligned_operands_are_rewritten_first)
{
    const char *rewrite = "copy";
    expect_contains(tiles_of("matmul -D m=300 -D n=128 -D k=250"), rewrite);
    cr_assert_null(strstr(tiles_of("matmul -D m=300 -D n=128 -D k=256"), rewrite));
    cr_assert_null(strstr(tiles_of("matmul -D m=200 -D n=128 -D k=250"), rewrite));
}

Test(library, auto_rewrites_an_unaligned_operand_that_is_read_often)
{
    // A is 2 MB, and is read 64 times for n = 8192, or twice for 256.
    const char *request = "emit matmul -D m=1000 -D k=1000 --stage graph";
    expect_contains(cli_ok("%s -D n=8192", request), " nz");
    static const char *const plain[] = {"-D n=256", "-D n=8192 -D repack=none",
                                        "-D n=8192 -D cube_tile=128x64x128"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        cr_assert_null(strstr(cli_ok("%s %s", request, plain[i]), " nz"));
}
