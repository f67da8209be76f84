// What the ops make of padding, with and without allow_undefined().
#include "tests/driver/undefined/small.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

TestSuite(padding, .init = scratch_enter, .fini = scratch_leave);

#define ALLOW "allow_undefined() "

Test(padding, can_be_filled_in_either_mode)
{
    expect_y("store(fill_padding(view(x, {3, 3}, {1, 2}), -1))", "7 8 -1 11 12 -1 -1 -1 -1");
    expect_y(ALLOW "store(fill_padding(view(x * 2, {2, 2}, {2, 3}), 5))", "24 5 5 5");
    expect_y("store(fill_padding(view(x, {1, 2}, {3, 0}), 9))", "9 9");
    expect_y("store(fill_padding(view(x, {1, 2}), 9))", "1 2");
    expect_body_refused("fill_padding(full({4}, 1, 'int8', {2}), 300)", "int8 cannot hold 300");
}

Test(padding, full_expand_and_cat_take_a_valid)
{
    expect_y("store(full({4, 4}, 7, 'int32', {1, 3}))", "7 7 7");
    expect_y("store(expand(view(x, {1, 4}), {8, 4}, {2, 3}))", "1 2 3 1 2 3");
    expect_y("store(cat({view(x, {1, 2}), view(x, {1, 4}, {1, 2})}, 1, {1, 3}))", "1 2 7");
    expect_y(ALLOW "local both = cat({view(x, {1, 3}, {0, 2}), view(x, {1, 2})}, 1, {1, 5})\n"
                   "store(cat({view(both, {1, 2}), view(both, {1, 2}, {0, 3})}))",
             "3 4 1 2");
}

Test(padding, stays_out_of_reach_by_default)
{
    expect_body_refused("full({4}, 1, 'fp32', {5})", "full: valid [5] must lie within the shape");
    expect_body_refused("expand(full({1, 4}, 1, 'fp32', {1, 2}), {2, 4}, {2, 4})",
                        "expand: the stated valid would take in padding");
    expect_body_refused("local v = full({4}, 1, 'fp32', {2}) cat({v, v}, 0, {8})",
                        "cat: the stated valid would take in padding");
}

Test(padding, a_stated_valid_is_clamped)
{
    expect_y(ALLOW "store(view(x, {2, 2}, {1, 1}, {99, 99}))", "6 7 10 11");
    expect_body_ok(ALLOW
                   "local v = full({4, 4}, 1, 'fp32', {-3, 9})\n"
                   "assert(v.valid[1] == 0 and v.valid[2] == 4)\n"
                   "assert(reshape(v, {16}, {17}).valid[1] == 16)\n"
                   "assert(view(v, {2, 2}, {math.maxinteger, math.mininteger}).valid[1] == 0)");
    expect_body_refused(ALLOW "full({4, 4}, 1, 'fp32', {4})", "must lie within the shape");
}

Test(padding, a_wider_view_of_a_view_loads_the_tensor)
{
    expect_y(ALLOW "store(view(view(x, {2, 2}, {1, 1}, {1, 1}), {2, 3}, {0, 0}, {2, 3}))",
             "6 7 8 10 11 12");
    expect_y(ALLOW "store(view(view(reshape(x, {12}), {4}, {2}, {0}), {3}, {1}, {3}))", "4 5 6");
    // The first view keeps what it saw, and the rest is loaded afresh.
    expect_y(ALLOW "local w = tensor('int32', {3, 4}) assemble(x, {0, 0}, w)\n"
                   "local early = view(w, {1, 4}, {1, 0}, {1, 2}) assemble(-x, {0, 0}, w)\n"
                   "store(view(early, {1, 4}, {0, 0}, {1, 4}))",
             "5 6 -7 -8");
}

Test(padding, can_be_taken_in_and_cut_away)
{
    expect_y(ALLOW "local flat = reshape(view(x * 10, {2, 3}, {1, 2}), {6}, {6}) + 1\n"
                   "store(view(reshape(flat, {2, 3}), {2, 2}))",
             "71 81 111 121");
    expect_y(ALLOW "store(view(view(x, {2, 3}, {-1, -1}) + 1, {1, 2}, {1, 1}))", "2 3");
}

Test(padding, an_overhanging_store_is_clipped_with_a_warning)
{
    expect_contains(expect_y(ALLOW "local y = output('y', 'int32', {2, 3})\n"
                                   "assemble(x, {-1, 1}, y) assemble(x, {5, 0}, y)",
                             "0 5 6 0 9 10"),
                    "k.lua:3: warning: assemble: [3, 4] at [-1, 1] overhangs 'y' (int32 [2, 3]), "
                    "so only [2, 2] is stored");
}

Test(padding, at_gives_zero_past_a_table)
{
    expect_contains(expect_y(ALLOW "local short = view(x, {2, 2}, {0, 0}, {1, 1})\n"
                                   "store(full({1}, 100 * at(x, 3, 0) + at(short, 1, 1)))",
                             "6"),
                    "k.lua:3: warning: at: [3, 0] lies outside 'x'");
    write_small(ALLOW "at_within(1, 4, x, 0, 4)");
    expect_contains(cli_fails(2, "run k.lua"), "at_within: [0, 4] lies outside 'x'");
    write_small(ALLOW "local v = reshape(view(x, {1, 4}, {0, 2}), {4}, {4})\nat(v, 2)");
    const char *error = cli_fails(1, "run k.lua");
    expect_contains(error, "k.lua:3: undefined element: at reads");
    expect_contains(error, "k.lua:2: it arises here");
}
