// One tensor under several names and shapes.
#include "tests/driver/undefined/small.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

TestSuite(aliases, .init = scratch_enter, .fini = scratch_leave);

Test(aliases, stores_and_reads_keep_program_order)
{
    expect_y("local y = output('y', 'int32', {2, 6})\n"
             "local rows = alias(y, {3, -1}) local flat = alias(rows, {12})\n"
             "assemble(x, {0, 0}, rows)\n"
             "local before = view(flat, {2}, {5})\n"                  // 6 7
             "assemble(full({2, 1}, 0, 'int32'), {0, 5}, y)\n"        // clears 6 and 12
             "assemble(view(rows, {1, 2}, {1, 1}) * 10, {1, 2}, y)\n" // 0 70
             "assemble(before, {0}, flat, {add = true})",
             "7 9 3 4 5 0 7 8 0 70 11 0");
}

Test(aliases, a_view_keeps_what_a_store_through_another_shape_replaces)
{
    expect_y("local t = inout('t', 'int32', {8}, {init = function(i) return i end})\n"
             "local before = view(t, {4}, {2})\n"
             "assemble(full({1, 2}, 9, 'int32'), {1, 1}, alias(t, {2, 4}))\n"
             "store(cat({before, view(t, {4}, {2})}))",
             "2 3 4 5 2 3 4 9");
}

Test(aliases, serve_scatter_at_and_the_nz_layout)
{
    expect_y("local y = output('y', 'int32', {2, 4}, {layout = 'nz'})\n"
             "local pairs = alias(x, {6, 2})\n"
             "scatter(alias(y, {4, 2}), constant('int32', {2}, {3, 0}), view(pairs, {2, 2}))\n"
             "assemble(full({3}, at(pairs, 4, 1), 'int32'), {2}, alias(y, {8}))",
             "3 4 10 10 10 0 1 2");
}

Test(aliases, serve_the_ops_that_indices_drive)
{
    expect_y("local y = output('y', 'int32', {12}) local rows = alias(y, {3, 4})\n"
             "scatter(rows, 2 - arange(3), x)\n" // 9 .. 12, 5 .. 8, 1 .. 4
             "index_add(alias(rows, {2, 6}), 1, arange(1) + 5, full({2, 1}, 100, 'int32'))\n"
             "local pair = index_select(alias(y, {6, 2}), 0, arange(1) + 2)\n" // 5 106
             "index_put(alias(y, {2, 3, 2}), {arange(1) + 1, arange(1)}, pair)",
             "9 10 11 12 5 106 5 106 1 2 3 104");
}

Test(aliases, settle_the_tolerance_of_their_tensor)
{
    write_small("local y = output('y', 'fp32', {12})\n"
                "assemble(cast(cast(x, 'bf16') * 3, 'fp32'), {0, 0}, alias(y, {3, 4}))");
    // docs/numerics.md gives these for bf16.
    expect_contains(cli_ok("emit k.lua"), ".tensor y output fp32 [12] eps=0.008 tol=0.03 ");
}

Test(aliases, count_towards_what_is_written)
{
    write_small("assemble(view(x, {2, 4}), {0, 0}, alias(output('y', 'int32', {2, 6}), {3, 4}))");
    const ShellResult run = shell("cubesim run k.lua --check 2>&1");
    expect_contains(run.out, "y[1:2, 2:6]");
}

Test(aliases, refuse_what_is_no_tensor_or_another_size)
{
    expect_body_refused("alias(full({4}, 1), {2, 2})", "alias takes a tensor itself");
    expect_body_refused("alias(tensor('fp32', {4}), {5})", "alias: 'workspace.0' (fp32 [4]) has 4");
    expect_body_refused("assemble(full({2, 2}, 1), {0, 0}, alias(input('a', 'fp32', {4}), {2, 2}))",
                        "is a read-only input");
}
