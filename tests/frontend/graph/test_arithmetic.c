#include "tests/frontend/graph/check.h"

Test(broadcast, lines_up_the_last_axes)
{
    expect_result("put(count('fp32', {2, 1}) * 10 + count('fp32', {3}))", "[2, 3] 0 1 2 10 11 12");
    expect_refused("local y = count('fp32', {2, 3}) + count('fp32', {2})",
                   "k.lua:1: '+': cannot broadcast 'x1' (fp32 [2, 3]) with 'x2' (fp32 [2])");
}

Test(broadcast, does_not_repeat_a_short_axis_whose_valid_length_is_one)
{
    expect_result("put(view(count('fp32', {5}), {4}, {4}) + count('fp32', {4}))", "[1] 4");
    expect_result("put(count('fp32', {2, 3}) + view(count('fp32', {2}), {3}))", "[2, 2] 0 2 3 5");
}

Test(numbers, take_the_dtype_of_the_operand)
{
    expect_result("put(cast(count('fp16', {1}) + 2049, 'fp32'))", "[1] 2048");
    expect_result("put(cast(count('bf16', {1}) + 257, 'fp32'))", "[1] 256");
    expect_result("put(7.0 - count('int32', {2}))", "[2] 7 6");
    expect_result("put(count('fp32', {2}) * rsqrt(4) + maximum(1, 2))", "[2] 2 2.5");
    expect_refused("local y = count('int32', {2}) * 0.5", "int32 cannot hold 0.5");
    expect_refused("full({1}, 200, 'int8')", "int8 cannot hold 200");
}

Test(numbers, that_overflow_give_a_notice)
{
    Traced traced = {0};
    graph_of(&traced, "put(count('fp16', {2}) - 1e30)");
    expect_contains(traced.notices.items, "k.lua:1: warning: 1e+30 is too large for fp16");
    traced_free(&traced);
}

Test(dtypes, must_suit_the_op_and_each_other)
{
    expect_refused("local y = count('fp16', {2}) + count('fp32', {2})", "cast(x, \"fp32\")");
    expect_refused("local y = count('int32', {2}) / 2", "'/' takes fp16, bf16 or fp32, not");
    expect_refused("local y = count('int8', {2}) + 1", "not 'x1' (int8 [2]); cast it");
    expect_refused("sum(count('int64', {2}))", "'sum' takes");
    expect_nodes("put(exp(count('bf16', {2})))", "read exp assemble");
}

Test(negation, flips_the_sign_of_zero_too)
{
    expect_result("put(-count('fp32', {2}))", "[2] -0 -1");
    expect_result("put(-count('int32', {2}))", "[2] 0 -1");
}

Test(where, takes_a_comparison_or_any_other_condition)
{
    expect_result("local x = count('fp16', {3}) assert(lt(x, 1).dtype == 'int8')"
                  "put(where(ge(x, 1), x, -5))",
                  "[3] -5 1 2");
    expect_result("put(where(count('fp32', {2}) / 4, 7, 8))", "[2] 8 7");
    expect_result("put(where(count('int64', {2, 1}), count('int8', {2}), 9))", "[2, 2] 9 9 0 1");
    expect_refused("local x = count('fp32', {2}) where(x == 0, x, x)", "eq(a, b)");
}

Test(conditions, take_the_dtype_of_what_they_meet)
{
    expect_result("local x = count('fp16', {4}) put(x * gt(x, 1))", "[4] 0 0 2 3");
    expect_result("local x = count('int32', {4}) put(ne(x, 2) * x)", "[4] 0 1 0 3");
    expect_result("local x = count('bf16', {3}) put(x + where(eq(x, 1), -8, 0.5))",
                  "[3] 0.5 -7 2.5");
    expect_result("local x = count('fp16', {4}) put(x * (1 - gt(x, 0) * lt(x, 3)))", "[4] 0 0 0 3");
    expect_result("local n = sum(ge(count('fp32', {5}), 2)) assert(n.dtype == 'int32') put(n)",
                  "[1] 3");
    expect_result("assemble(lt(count('fp32', {2}), 1), {0}, output('y', 'fp16', {2}))", "[2] 1 0");
    expect_result("put(sum(gt(count('fp32', {4}), 0)) / 4)", "[1] 0.75");
    expect_result("local x = count('int32', {3}) put(x * where(gt(x, 1), 5, -1))", "[3] 0 -1 10");
    expect_result("put(where(eq(count('int8', {3}), 1), 4, 5))", "[3] 5 4 5");
    expect_refused("local x = count('int32', {2}) put(x * where(x, 0.5, 1))", "differ in dtype");
    expect_refused("local x = count('fp16', {2}) put(x * cast(lt(x, 1), 'fp32'))",
                   "differ in dtype");
}

Test(spellings, of_other_libraries_mean_the_same)
{
    expect_result("put(count('float32', {3}) ^ 3)", "[3] 0 1 8");
    expect_result("put(transpose(count('bfloat16', {2, 2}), {0, 1}))", "[2, 2] 0 2 1 3");
    expect_result("put(expand(count('float16', {2, 1}), {-1, 2}))", "[2, 2] 0 0 1 1");
    expect_result("local x = count('fp32', {2, 2}) put(matmul(x, x, {trans_b = true}))",
                  "[2, 2] 1 3 3 13");
    expect_result("put(constant('int8', {2, 2}, function(i, j) return j <= i end))",
                  "[2, 2] 1 0 1 1");
    expect_result("option('VEC_NBUFFER_SETTING', {[-1] = 2})"
                  "assemble(sum(count('fp32', {2, 2})), {1}, output('y', 'fp32', {3}))",
                  "[3] 0 1 5");
    expect_refused("assemble(count('fp32', {1, 2, 1}), {0, 0}, output('y', 'fp32', {2, 2}))",
                   "more axes");
}

#define OVER_BANDS(total, update)                                                              \
    "local x, total = count('fp32', {5, 2}), full(" total ", 0) for row in loop(0, 5, 2) do\n" \
    "local part = view(x, {2, 2}, {row, 0}) total = " update " end put(total)"

Test(warnings, tell_of_a_running_result_that_a_short_part_cuts)
{
    cr_expect(warns(OVER_BANDS("{2, 2}", "total + part"), "from valid [2, 2] to [1, 2]"));
    cr_expect(warns(OVER_BANDS("{2, 2}", "maximum(part, total)"), "k.lua:2: warning: 'maximum'"));
    cr_expect_not(warns(OVER_BANDS("{1, 2}", "total + sum(part, 0)"), "warning"));
    cr_expect_not(warns(OVER_BANDS("{2, 2}", "part + full({2, 2}, 1)"), "warning"));
}

Test(warnings, tell_of_a_rounding_mode_that_does_nothing)
{
    cr_expect(warns("put(cast(count('fp32', {2}), 'fp32', {mode = 'floor'}))", "use round, floor"));
    cr_expect_not(warns("put(cast(count('fp32', {2}), 'fp32', {mode = 'rint'}))", "warning"));
}

Test(warnings, tell_of_a_mask_that_becomes_infinite)
{
#define SCORES "local x = count('fp16', {2}) local hidden = gt(x, 0) "
    cr_expect(warns(SCORES "put(x + where(hidden, -1e9, 0))", "may reach -1e+09 meets fp16"));
    cr_expect(warns(SCORES "put(x + (1 - hidden) * 1e5)", "may reach 100000 meets fp16"));
    cr_expect_not(warns(SCORES "put(x + where(hidden, -65504, 0))", "warning"));
    cr_expect_not(warns(SCORES "put(x + where(hidden, -math.huge, 0))", "warning"));
}

Test(warnings, tell_of_a_number_that_is_inverted_as_if_it_were_a_flag)
{
    cr_expect(warns(SCORES "put(~(hidden * hidden))", "use logical_not"));
    cr_expect(warns(SCORES "put(~amax(hidden))", "use logical_not"));
    cr_expect_not(warns(SCORES "put(~(hidden & hidden)) put(~sum(hidden))", "warning"));
}

Test(warnings, tell_of_a_view_that_a_block_table_reads_afresh)
{
#define CACHE "local cache, zero = inout('c', 'fp32', {4}), full({1}, 0, 'int32') "
#define WRITE "assemble(full({4}, 9), {0}, cache) "
#define VIEW "local block = view(cache, {2}) "
#define SELECT "put(index_select(block, 0, zero, {block_table = zero, block_size = 2}))"
    cr_expect(warns(CACHE VIEW WRITE SELECT, "reads 'c' as it is now"));
    cr_expect_not(warns(CACHE WRITE VIEW SELECT, "warning"));
}

Test(shared_module, follows_axis_valid_and_dtype)
{
    expect_result("put(require('ops').softmax(full({2, 1}, 3), 0))", "[2, 1] 0.5 0.5");
    expect_result("put(require('ops').rms_norm(view(full({4}, 2), {16}), 0))", "[4] 1 1 1 1");
    // Near 0, tanh(x) is x, and erf(x) is 2x / sqrt(pi).
    expect_result("put(require('ops').tanh(full({1}, 2 ^ -9, 'bf16')) * 512)", "[1] 1");
    expect_result("put(require('ops').erf(full({1}, 2 ^ -9, 'bf16')) * 512)", "[1] 1.125");
}

Test(cast, truncates_to_integers_and_otherwise_rounds_to_even)
{
    const char *x = "local x = input('x', 'fp32', {4}, {init = {2.5, -1.5, 1.9, 300}}) ";
    expect_result(short_printf("%s put(cast(x, 'int8'))", x).text, "[4] 2 -1 1 44");
    expect_result(
        short_printf("%s put(cast(x, 'int8', {mode = 'round', saturate = true}))", x).text,
        "[4] 3 -2 2 127");
    expect_result("put(cast(full({1}, 2051, 'int32'), 'fp16'))", "[1] 2052");
    expect_nodes("put(cast(count('fp32', {2}), 'fp32'))", "read assemble");
    expect_refused("cast(count('fp32', {2}), 'bf16', {mode = 'odd'})", "only for fp32 to fp16");
}

Test(reduction, keeps_its_axis_and_covers_only_valid_elements)
{
    expect_result("put(sum(count('fp32', {2, 3})))", "[2, 1] 3 12");
    expect_result("put(amin(view(count('fp32', {2, 3}), {8, 3}) + 1, 0))", "[1, 3] 1 2 3");
}

Test(reduction, of_nothing_leaves_a_running_result_alone)
{
    const char *x = "local x = count('fp32', {2, 3}) local none = view(x, {2, 3}, {0, 3}) ";
    expect_result(short_printf("%s put(sum(x) + sum(none))", x).text, "[2, 1] 3 12");
    expect_result(short_printf("%s put(maximum(amax(-x), amax(none)))", x).text, "[2, 1] -0 -3");
}

Test(reduction, of_nothing_keeps_its_rows_through_a_reshape_or_a_cat)
{
    static const char *const cases[][2] = {
        {"sum(reshape(view(x, {3, 4}, {0, 4}), {1, 3, 4}))", "[1, 3, 1] 0 0 0"},
        {"sum(reshape(view(x, {3, 4}, {1, 4}), {3, 2, 2}), 1)", "[2, 1, 2] 0 0 0 0"},
        {"sum(reshape(view(x, {3, 4}, {3, 2}), {1, 3, 4}), 1)", "[1, 1, 2] 0 0"},
        {"sum(reshape(view(x, {1, 4}, {3, 0}), {1, 2, 2}), 0)", "[1, 2, 2] 0 0 0 0"},
        {"sum(reshape(view(x, {3, 4}, {0, 4}), {12}))", "[1] 0"},
        {"sum(cat({view(x, {3, 4}, {1, 4}), view(x, {3, 1}, {1, 4})}))", "[2, 1] 0 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_result(short_printf("local x = count('fp32', {3, 4}) put(%s)", cases[i][0]).text,
                      cases[i][1]);
}

#define OPERANDS(dtype) "local a, b = count('" dtype "', {2, 2}), count('" dtype "', {2, 2}) "

Test(matmul, multiplies_transposed_and_batched_operands)
{
    expect_result(OPERANDS("fp16") "put(matmul(a, b, 'fp32'))", "[2, 2] 2 3 6 11");
    expect_result(OPERANDS("int8") "put(matmul(a, b, 'int32', {trans_a = true, trans_b = true}))",
                  "[2, 2] 2 6 3 11");
    expect_result("put(matmul(count('fp32', {2, 1, 2}), count('fp32', {2, 1})))", "[2, 1, 1] 1 3");
}

Test(matmul, covers_the_k_that_is_valid_in_both)
{
    expect_result(OPERANDS("fp16") "put(matmul(view(a, {2, 2}, {0, 1}), b))", "[2, 2] 0 1 0 3");
    expect_result(OPERANDS("fp16") "put(matmul(view(a, {2, 2}, {0, 2}), b, 'fp16', {bias = 3}))",
                  "[2, 2] 3 3 3 3");
}

Test(matmul, keeps_what_fixpipe_can_do_in_one_node)
{
    const char *body = OPERANDS("int8") "put(matmul(a, b, 'fp16', {relu = true, scale = 0.5,"
                                        "  bias = input('c', 'int32', {1, 2}, {init = {-4, 1}})}))";
    expect_nodes(body, "read read read matmul assemble");
    expect_result(body, "[2, 2] 0 2 1 6");
}

Test(matmul, gives_any_other_epilogue_to_the_vector_cores)
{
    const char *per_row =
        OPERANDS("int8") "put(matmul(a, b, 'fp16', {scale = count('fp32', {2, 1}), relu = true}))";
    expect_nodes(per_row, "read read matmul cast read * maximum cast assemble");
    expect_result(per_row, "[2, 2] 0 0 6 11");
    expect_nodes(OPERANDS("int8") "put(matmul(a, b, 'bf16'))", "read read matmul cast assemble");
    expect_result(OPERANDS("int8") "put(matmul(a, b, 'fp32', {bias = count('fp32', {2}) / 2}))",
                  "[2, 2] 2 3.5 6 11.5");
    expect_result(
        OPERANDS("fp16") "put(matmul(a, b, 'int8', {scale = count('fp32', {2, 1}) * 20}))",
        "[2, 2] 0 0 120 127");
}

Test(matmul, explains_operands_that_do_not_match)
{
    expect_refused("matmul(count('fp16', {2, 3}), count('fp16', {4, 3}))",
                   "K is 3 in the first but 4 in the second");
    expect_refused("matmul(count('fp16', {2, 2}), count('fp32', {2, 2}))", "differ in dtype");
    expect_refused("matmul(count('fp16', {2}), count('fp16', {2, 2}))", "two axes");
    expect_refused("matmul(count('fp16', {2, 1, 1}), count('fp16', {3, 1, 1}))", "batches");
    expect_refused(OPERANDS("int32") "matmul(a, b)", "the cube takes");
    expect_refused(OPERANDS("fp16") "matmul(a, b, 'fp16', {bias = count('fp32', {3})})",
                   "does not broadcast to the product, [2, 2]");
}
