#include "tests/support/kernel.h"

#include <criterion/criterion.h>

#define X "local x = input('x', 'fp32', {4, 4})\n"

Test(errors, name_the_line_what_was_expected_and_what_arrived)
{
    const char *const cases[][2] = {
        {X "view(x, 4)",
         "k.lua:2: view's shape must be a list of integers, such as {4, 128}, not 4"},
        {X "view(x, {2, '2'})", "entry 2 of view's shape must be an integer, not \"2\""},
        {X "vec_tile {rows = 2, cols = 8}", "vec_tile must list integers in order"},
        {X "cat {x, x, axis = 0}", "cat's list has a field 'axis'"},
        {X "cat {x, x, valid = {1, 1}}", "cat's list has a field 'valid'"},
        {X "exp(nil)", "must be a tensor or a number, not nil"},
        {X "exp(x, 2)", "exp takes at most 1 argument"},
        {X "cast(x, 'f16')", "did you mean 'fp16'?"},
        {X "matmul(x, x, 'fp32', {transb = true})", "did you mean 'trans_b'?"},
        {X "matmul(x, x, 'fp32', {relu = 0})", "relu must be true or false"},
        {X "matmul(x, x, 'fp32', {split_k = 0})", "a count of 1 or more"},
        {X "matmull(x, x)", "k.lua:2: 'matmull' is not defined; did you mean 'matmul'?"},
        {X "local s = x.shap", "did you mean 'shape'?"},
        {X "local s = x[1]", "use view()"},
        {X "x[1] = 0", "use assemble"},
        {X "local s = x < 0", "use lt"},
        {X "local s = x << 1", "'shift_left' takes int16"},
        {X "local s = x // 'two'", "floor_div's second argument"},
        {X "local s = x.shape[0]", "counts from 1 and has no [0]"},
        {X "local s = x.valid[-1]", "has no [-1]"},
        {X "x:reshape {16}", "write reshape(x, ...)"},
        {X "transpose(x, {0, 2, 1})", "swaps two axes"},
        {X "for i in loop(4) do end", "loop(0, n)"},
        {X "log(x)", "write ln(x)"},
        {X "sigmoid(x)", "require \"ops\""},
        {X "math.exp(x)", "for tensors write exp(x)"},
        {X "label '\\xff'", "must be UTF-8"},
        {X "exp(x)\xC2\xA0", "k.lua:2: unexpected symbol near '<\\194>'; that byte is not plain"},
        {X "x:dim(2)", "no axis 2"},
        {X "cube_tile {16, {16}, 16}", "{L0, L1}"},
        {X "assert(false, 'no')", "k.lua:2: no"},
        {X "error('no', 0)", "k.lua:2: no"},
        {X "error({})", "k.lua:2: error() was given a table"},
        {X "local s = ('x'):rep({})", "k.lua:2: bad argument"},
        {X "local function f() return 1 + f() end f()", "k.lua:2: stack overflow"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_body_refused(cases[i][0], cases[i][1]);
}

Test(errors, can_be_caught_and_the_build_goes_on)
{
    expect_body_ok(X "local ok, why = pcall(transpose, x, 0, 9)"
                     "assert(not ok and why:find('no axis 9')) exp(x)");
}

Test(errors, inside_a_bundled_module_cite_the_caller)
{
    const char *const cases[][2] = {{"ops.softmax(cast(x, 'int8'))", "k.lua:3: 'amax' takes"},
                                    {"ops.rms_norm(x, 1, {})", "k.lua:3: cast's first argument"},
                                    {"ops.ceil_div(nil, 1)", "k.lua:3: attempt to perform"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_body_refused(short_printf("local ops = require 'ops'\n" X "%s", cases[i][0]).text,
                            cases[i][1]);
}

Test(globals, may_be_set_and_may_hold_nil)
{
    expect_body_ok("total = nil assert(total == nil) total = 3 assert(total == 3)");
}

Test(tensor, takes_the_upstream_name_for_bypass)
{
    Traced traced = {0};
    expect_ok(trace_body(&traced, "input('x', 'fp32', {4}, {cache = 'NONE_CACHEABLE'})"),
              &traced.diag);
    cr_assert_eq(traced.trace.graph->tensors.items[0].cache, CACHE_BYPASS);
    traced_free(&traced);
}

Test(tensor, shows_its_type)
{
    expect_body_ok(X "local v = view(x, {8, 4.0}, {1.0, 0}) assert(v.dtype == 'fp32')"
                     "assert(tostring(v) == 'fp32 [8, 4] (valid [3, 4])' and v:dim(-2) == 8)"
                     "v.shape[1] = 0 assert(v.shape[1] == 8)");
}

Test(tiles, may_be_written_in_several_ways)
{
    Traced traced = {0};
    expect_ok(trace_body(&traced, X "cube_tile {16, {32, 64}, 48} vec_tile {2, 4} exp(x)"
                                    "cube_tile(16, {32, 64}, 48) vec_tile(2, 4) exp(x)"
                                    "cube_tile {16, 16, 32, 64, 48, 48} vec_tile '2x4' exp(x)"
                                    "cube_tile() vec_tile() cube_tile '16x16x32x64x48x48'"
                                    "vec_tile {2.0, 4} exp(x)"),
              &traced.diag);
    const Graph *graph = traced.trace.graph;
    cr_assert_str_eq(cube_tile_text(&graph->nodes.items[0].tuning->cube_tile).text,
                     "16x16x32x64x48x48");
    VEC_EACH (node, &graph->nodes)
        cr_assert_eq(node->tuning, graph->nodes.items[0].tuning);
    traced_free(&traced);
}

Test(chip, gives_its_figures_read_only)
{
    Traced traced = {.settings = "cores.cube=5"};
    expect_ok(trace_body(&traced, "assert(chip.name == '910B1' and chip.l2.size_mib == 192)"
                                  "assert(math.type(chip.cores.cube) == 'integer')"
                                  "for key, value in pairs(chip.cores) do print(key, value) end"),
              &traced.diag);
    expect_contains(traced.notices.items, "cube\t5\n");
    traced_free(&traced);
    expect_body_refused("chip.cores.cube = 1", "read-only");
    expect_body_refused("print(chip.cores.cubes)", "did you mean 'cores.cube'?");
}

// What the kernel printed: whether its init function ran, and then a random number.
static ShortText after_random_init(uint64_t seed, bool timing_only)
{
    Traced traced = {.request = {.seed = seed, .timing_only = timing_only}};
    expect_ok(trace_body(&traced, "local ran = 'n' input('x', 'fp16', {9}, {init = function()"
                                  "  ran = 'y' return math.random() end})"
                                  "print(ran, math.random(1 << 40))"),
              &traced.diag);
    const ShortText printed = short_printf("%s", traced.notices.items);
    traced_free(&traced);
    return printed;
}

Test(random, follows_the_seed_whether_or_not_float_inits_run)
{
    const ShortText with_values = after_random_init(1, false), without = after_random_init(1, true);
    cr_assert(with_values.text[0] == 'y' && without.text[0] == 'n');
    cr_assert_str_eq(with_values.text + 1, without.text + 1);
    cr_assert_str_neq(with_values.text, after_random_init(2, false).text);
}
