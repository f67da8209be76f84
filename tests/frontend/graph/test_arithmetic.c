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
    expect_contains(traced.notices.items, "k.lua:1: 1e+30 is too large for fp16");
    traced_free(&traced);
}

Test(dtypes, must_suit_the_op_and_each_other)
{
    expect_refused("local y = count('fp16', {2}) + count('fp32', {2})", "cast(x, \"fp32\")");
    expect_refused("local y = count('int32', {2}) / 2", "'/' takes fp16, bf16, fp32, not");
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
