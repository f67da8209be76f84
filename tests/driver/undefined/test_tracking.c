// Which elements are undefined after each kind of op, and what becomes of them.
#include "base/text.h"
#include "tests/driver/undefined/small.h"

#include <criterion/criterion.h>

TestSuite(tracking, .init = scratch_enter, .fini = scratch_leave);

// This is line 2. In fp32, `u` is 1 2 3 ? / 5 6 7 ? / ? ? ? ?, and `f` is x.
#define WITH_U                                                                               \
    "allow_undefined() local f = cast(x, 'fp32') "                                           \
    "local function padded(v, valid) return reshape(view(v, v.shape, nil, valid), v.shape, " \
    "v.shape) end local u = padded(f, {2, 3})\n"

// Checks which elements of an expression's value are undefined: "?" for those, and "." for others.
static void expect_pattern(const char *expression, const char *pattern)
{
    char *body = mem_printf(WITH_U "probe('p', cast(%s, 'fp32')) store(x)", expression);
    write_small(body);
    free(body);
    const char *notices = cli_fails(0, "run k.lua --outputs out");
    const char *found = shell_ok("tail -n +2 out/p.npy | od -An -v -tf4 -w4 | "
                                 "sed 's/.*nan/?/; s/ .*/./' | tr -d '\\n'");
    cr_expect_str_eq(found, pattern, "%s gives %s, not %s", expression, found, pattern);
    // A NaN that was computed looks the same in the file, but is not counted.
    int count = 0;
    for (const char *c = pattern; *c; c++)
        count += *c == '?';
    expect_contains(notices, short_printf("probe 'p' has %d undefined element", count).text);
}

Test(tracking, elementwise_ops_and_moves_keep_places)
{
    expect_pattern("exp(u) + f", "...?...?????");
    expect_pattern("f - view(u, {1, 4})", "...?...?...?");
    expect_pattern("transpose(cast(u, 'fp16'))", "..?..?..????");
    expect_pattern("cast(gt(u, 2), 'int32')", "...?...?????");
    expect_pattern("cat({view(u, {2, 2}, {1, 2}), view(f, {2, 1})})", ".?.??.");
    expect_pattern("fill_padding(view(u, {1, 6}), 1)", "...?..");
    expect_pattern("compact(u, 1, 2)", ".?.???");
    expect_pattern("bitcast(view(u, {1, 4}), 'int16')", "......??");
    expect_pattern("bitcast(padded(cast(view(x, {1, 4}), 'int16'), {1, 3}), 'int32')", ".?");
}

Test(tracking, where_takes_the_chosen_side)
{
    expect_pattern("where(lt(x, 9), u, f)", "...?...?....");
    expect_pattern("where(lt(x, 9), 0, u)", "........????");
    expect_pattern("where(lt(u, 9), f, f)", "...?...?????");
}

Test(tracking, reductions_scans_and_sorts_spoil_their_lines)
{
    expect_pattern("sum(view(u, {3, 3}), 1)", "..?");
    expect_pattern("amax(view(u, {2, 4}), 0)", "...?");
    expect_pattern("sum(where(lt(arange(4), 3), u, 0), 1)", "..?");
    expect_pattern("argmax(view(u, {3, 3}), 1)", "..?");
    expect_pattern("cumsum(cat({u, f}), 1)", "...?????...?????????????");
    expect_pattern("cumsum(u, 0)", "...?...?????");
    expect_pattern("(topk(view(u, {3, 3}), 2))", "....??");
}

#define INDICES(shape, list) "constant('int32', " shape ", " list ")"

Test(tracking, indices_take_marks_along)
{
    expect_pattern("gather(u, 1, " INDICES("{2, 2}", "{3, 0, 1, 3}") ")", "?..?");
    expect_pattern("gather(cast(u, 'int8'), 1, " INDICES("{2, 2}", "{3, 0, 1, 3}") ")", "?..?");
    expect_pattern("index_select(u, 0, " INDICES("{2}", "{2, 0}") ")", "????...?");
    expect_pattern("scatter_elements(u, 1, " INDICES("{3, 1}", "{3, 0, 1}") ", 7)", ".......??.??");
    expect_pattern(
        "scatter_elements(u, 1, " INDICES("{3, 1}", "{3, 0, 1}") ", 7, {reduce = 'add'})",
        "...?...?????");
    expect_pattern("scatter_elements(f, 1, " INDICES("{1, 4}", "{3, 2, 1, 0}") ", u)",
                   "?...........");
}

Test(tracking, an_undefined_index_is_a_fault_even_without_values)
{
    static const char *const uses[] = {
        "store(index_select(f, 0, bad))",
        "store(gather(reshape(f, {12}), 0, bad))",
        "scatter(output('y', 'fp32', {3, 4}), bad, view(f, {2, 4}))",
        "store(index_select(f, 0, " INDICES("{1}", "{1}") ", {block_table = bad, block_size = 1}))",
    };
#define WITH_BAD WITH_U "local bad = padded(arange(2) + 1, {1})\n"
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        char *body = mem_printf(WITH_BAD "%s", uses[i]);
        write_small(body);
        free(body);
        for (int timing_only = 0; timing_only < 2; timing_only++) {
            const char *error = cli_fails(1, "run k.lua %s", timing_only ? "--timing-only" : "");
            expect_contains(error, "k.lua:4: undefined element: one is used as an index here\n"
                                   "  k.lua:2: it arises here");
        }
    }
    expect_y(WITH_BAD "store(index_select(x, 0, " INDICES(
                 "{1}", "{0}") ", {block_table = bad, block_size = 1}))",
             "5 6 7 8");
}

#define SCATTERED                                           \
    "allow_undefined() local w = tensor('int32', {4, 4})\n" \
    "scatter(w, arange(3) + 1, x)\n"

Test(tracking, only_the_rows_that_a_scatter_chose_are_defined)
{
    expect_y(SCATTERED "store(view(w + 1, {1, 4}, {3, 0}))", "10 11 12 13");
    write_small(SCATTERED "store(w + 1)");
    expect_contains(cli_fails(1, "run k.lua"), "y[0, 0] and 3 more");
}

Test(tracking, a_product_spoils_rows_and_columns)
{
    expect_pattern("matmul(view(u, {3, 3}), f)", "........????");
    expect_pattern("matmul(view(f, {3, 2}), view(u, {2, 4}))", "...?...?...?");
    expect_pattern("matmul(f, padded(f, {2, 4}), nil, {trans_b = true})", "..?..?..?");
    expect_pattern("matmul(view(f, {2, 3}), f, nil, {bias = view(u, {1, 4})})", "...?...?");
    expect_pattern("matmul(view(f, {2, 3}), f, nil, {scale = view(u, {1, 4})})", "...?...?");
}

Test(tracking, only_an_exact_zero_or_infinity_hides_an_element)
{
    expect_pattern("u * cast(lt(x, 5), 'fp32')", "...?........");
    expect_pattern("maximum(u + where(lt(x, 5), 0, -math.huge), 0)", "...?........");
    expect_pattern("u * 1e-30", "...?...?????");
    // Stale zeros would make NaN of this.
    expect_pattern("(1 / u) * 0", "...?...?????");
    // Only the first row of the left factor meets the undefined row.
    expect_pattern("matmul(view(f, {2, 3}) * lt(view(x, {2, 3}), 7), view(u, {3, 2}))", "??..");
    expect_pattern("matmul(view(u, {2, 4}), transpose(f * ne(x, 8)))", "?.??.?");
}

Test(tracking, a_float_hidden_by_zero_draws_a_warning_and_an_integer_none)
{
    const char *notices = expect_y(WITH_U "store(view(u, {1, 4}) * lt(arange(4), 3))", "1 2 3 0");
    expect_contains(notices, "k.lua:1: warning: y[0, 3] would be NaN on a device");
    expect_contains(notices, "k.lua:2: it arises here");
    notices =
        expect_y(WITH_U "store(padded(view(x, {1, 4}), {1, 3}) * lt(arange(4), 3))", "1 2 3 0");
    cr_expect_null(strstr(notices, "warning"));
    notices = expect_y(WITH_U "store(view(u * lt(arange(4), 3), {1, 3}))", "1 2 3");
    cr_expect_null(strstr(notices, "warning"));
}

Test(tracking, infinities_in_padding_draw_no_remark)
{
    cr_expect_null(
        strstr(expect_y(WITH_U "store(view(cast(6 / u, 'int8'), {1, 3}))", "6 3 2"), "k.lua:"));
    // The same zero does draw one where it is defined.
    expect_contains(expect_y("local zeroed = cast(x, 'fp32') * lt(arange(4), 3)\n"
                             "store(view(cast(6 / zeroed, 'int8'), {1, 3}))",
                             "6 3 2"),
                    "k.lua:3: the first NaN or infinity arose here");
}

#define LEAKING                                           \
    WITH_U "local y = output('y', 'fp32', {3, 4})\n"      \
           "assemble(f, {0, 0}, y)\n"                     \
           "assemble(sqrt(u), {0, 0}, y, {add = true})\n" \
           "assemble(f, {0, 0}, y, {add = true})\n"

Test(tracking, a_leak_is_a_fault_with_both_lines)
{
    write_small(LEAKING);
    for (int jobs = 1; jobs <= 3; jobs += 2) {
        const char *error = cli_fails(1, "run k.lua -D vec_tile=1x4 --jobs %d", jobs);
        expect_contains(error, "k.lua:5: undefined element: one is stored here, and stays in the "
                               "output: y[0, 3] and 5 more of its elements\n"
                               "  k.lua:2: it arises here, as padding");
    }
    cli_ok("run k.lua --timing-only");
    cli_ok("emit k.lua > k.casm");
    expect_contains(cli_fails(1, "run k.casm"), "y[0, 3] and 5 more");
}

Test(tracking, a_later_store_mends_a_leak)
{
    expect_y(WITH_U "local y = output('y', 'int32', {3, 4})\n"
                    "assemble(cast(u, 'int32'), {0, 0}, y)\n"
                    "assemble(full({3, 1}, 0, 'int32'), {0, 3}, y)\n"
                    "assemble(full({4}, 9, 'int32'), {8}, alias(y, {12}))",
             "1 2 3 0 5 6 7 0 9 9 9 9");
}

Test(tracking, a_view_past_the_end_of_a_tensor_is_undefined)
{
    write_small("allow_undefined()\nlocal v = view(x, {1, 4}, {0, 2}, {1, 4})\nstore(v)");
    const char *error = cli_fails(1, "run k.lua");
    expect_contains(error, "y[0, 2] and 1 more");
    expect_contains(error, "k.lua:3: it arises here");
}

#define HALF_WRITTEN                                              \
    "local w = tensor('int32', {3, 8})\nassemble(x, {0, 0}, w)\n" \
    "vec_tile {3, 8} local doubled = w * 2 "

Test(tracking, unwritten_workspace_is_undefined)
{
    expect_y("allow_undefined()\n" HALF_WRITTEN "store(view(doubled, {1, 4}, {2, 0}))",
             "18 20 22 24");
    cli_ok("emit k.lua > k.casm");
    cli_ok("run k.casm");
    shell_ok("sed -i /allow_undefined/d k.casm");
    expect_contains(cli_fails(1, "run k.casm"), "unwritten read");

    write_small("allow_undefined()\n" HALF_WRITTEN "store(view(doubled, {1, 5}, {2, 0}))");
    const char *error = cli_fails(1, "run k.lua --check");
    expect_contains(error, "stays in the output: y[0, 4]\n");
    expect_contains(error, "k.lua:3: it arises here, in a part of this workspace");
    write_small(HALF_WRITTEN "store(view(doubled, {1, 4}))");
    expect_contains(cli_fails(1, "run k.lua"), "unwritten read");
}

Test(tracking, a_vast_workspace_costs_what_is_used)
{
    expect_y("allow_undefined() local w = tensor('int32', {1 << 20, 1 << 24})\n"
             "assemble(x, {1, 100}, w) store(view(w, {2, 2}, {2, 101}))",
             "6 7 10 11");
    cr_expect_lt(json_field(cli_ok("run k.lua --json"), "workspace_bytes"), 4096);
    expect_y("allow_undefined() local w = tensor('int32', {1 << 40, 2})\n"
             "assemble(x, {1, 0}, alias(w, {-1, 4})) store(view(w, {2, 2}, {3, 0}))",
             "3 4 5 6");
}

Test(tracking, a_probe_says_so_and_is_compared_elsewhere)
{
    write_small(WITH_U "probe('p', u) store(x)");
    expect_contains(shell("cubesim run k.lua --outputs out").err,
                    "probe 'p' has 6 undefined elements, written as NaN");
    write_small(WITH_U "probe('p', f) store(x)");
    cli_ok("run k.lua --outputs whole");
    write_small(WITH_U "probe('p', u) store(x)");
    cli_ok("run k.lua --golden whole");
    write_small(WITH_U "probe('p', u + 1) store(x)");
    expect_contains(cli_fails(1, "run k.lua --golden whole"), "6 wrong in p[0:2, 0:3]");
}

Test(tracking, origins_past_the_limit_still_make_a_fault)
{
    Text body = {0};
    text_printf(&body, "allow_undefined() local total = 0\n");
    for (int line = 0; line < 130; line++)
        text_printf(&body, "total = total + view(x, {1, 5}, {0, 0}, {1, 5})\n");
    text_printf(&body, "store(total)");
    write_small(text_string(&body));
    VEC_FREE(&body);
    expect_contains(cli_fails(1, "run k.lua"), "y[0, 4]\n  where it arises is not known");
}
