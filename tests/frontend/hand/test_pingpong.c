// The bundled hand schedules give their references' values for every trip count and ragged shape.
#include "base/text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(pingpong, .init = scratch_enter, .fini = scratch_leave);

static double checked_cycles(const char *arguments)
{
    const char *json = cli_ok("run %s --check --strict --json --jobs 1", arguments);
    cr_assert_str_eq(json_field_text(json, "check"), "pass", "%s", arguments);
    return json_field(json, "cycles");
}

Test(pingpong, gemm_takes_0_to_5_steps_of_k)
{
    for (int buffers = 1; buffers <= 2; buffers++)
        for (int steps = 0; steps <= 5; steps++)
            checked_cycles(
                short_printf("gemm_pingpong -D m=70 -D n=50 -D k=%d -D tile_m=64 -D l0_k=16 "
                             "-D l1_k=16 -D l1_kb=32 -D buffers=%d",
                             steps ? 16 * steps - 3 * (steps % 2) : 0, buffers)
                    .text);
}

Test(pingpong, gemm_takes_every_dtype_and_layout_on_prime_shapes)
{
    const char *const variants[] = {"fp16 -D b_layout=col", "bf16 -D b_layout=nz",
                                    "fp32 -D b_layout=col", "int8 -D b_layout=col",
                                    "int8 -D b_layout=nz",  "fp32 -D cores=1"};
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        checked_cycles(
            short_printf("gemm_pingpong -D m=131 -D n=97 -D k=523 -D tile_n=64 -D dtype=%s",
                         variants[i])
                .text);
}

Test(pingpong, gemm_takes_a_last_tile_of_one_row)
{
    checked_cycles("gemm_pingpong -D m=17 -D n=50 -D k=70 -D tile_m=16");
}

Test(pingpong, add_takes_0_to_5_trips)
{
    // The second core has no tile of the smallest size.
    for (int buffers = 1; buffers <= 2; buffers++)
        for (int trips = 1; trips <= 5; trips++)
            checked_cycles(
                short_printf(
                    "add_pingpong -D rows=%d -D cols=%d -D cores=2 -D tile=256 -D buffers=%d",
                    trips == 1 ? 1 : 2 * trips, 251, buffers)
                    .text);
}

Test(pingpong, a_second_buffer_is_faster)
{
    const char *const kernels[] = {"add_pingpong -D rows=64 -D cores=1",
                                   "gemm_pingpong -D m=128 -D n=256 -D k=1024"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        cr_assert_lt(checked_cycles(short_printf("%s -D buffers=2", kernels[i]).text),
                     0.95 * checked_cycles(short_printf("%s -D buffers=1", kernels[i]).text));
}

Test(pingpong, tiles_that_cannot_fit_list_the_buffers)
{
    const char *error = cli_fails(2, "run add_pingpong -D tile=20000");
    expect_contains(error, "buffer 'y1' does not fit: it needs 40000 bytes from byte 160000 of UB");
    expect_contains(error, "'out0' has 40000 bytes");
    expect_contains(cli_fails(2, "run gemm_pingpong -D tile_m=256"), "L0C, which holds 131072");
    expect_contains(cli_fails(2, "run add_pingpong -D cores=49"), "no vector core 48");
}

Test(pingpong, a_flag_deleted_from_the_source_is_a_fault_at_a_line_of_it)
{
    shell_ok("cubesim show add_pingpong | sed '/_flag(\"V\", \"MTE2\"/d' > mine.lua");
    const char *error = cli_fails(1, "run mine.lua -D rows=64 -D cores=1");
    expect_contains(error,
                    ": race: move GM->UB on pipe MTE2 writes UB bytes 0..8191 (buffer 'x0')");
    expect_contains(error, "mine.lua:");
}
