// Integers keep every digit on their way through the builder.
#include "tests/frontend/graph/check.h"

// count() holds 0 and 1, so `second` is false and then true.
#define SECOND "local second = gt(count('fp32', {2}), 0) "
#define INTO(dtype) ", {0}, output('y', '" dtype "', {2}))"

Test(integers, a_whole_bias_joins_an_int32_sum_exactly)
{
#define PRODUCT                                              \
    "local a = input('a', 'int8', {1, 2047}, {init = 127}) " \
    "local b = input('b', 'int8', {2047, 1}, {init = 127}) "
    // 2047 * 127 * 127 is 33016063.
    expect_result(PRODUCT "put(matmul(a, b, 'int32', {bias = 2}))", "[1, 1] 33016065");
    expect_result(PRODUCT "put(matmul(a, b, 'int32', {bias = -4.0}))", "[1, 1] 33016059");
    expect_result(PRODUCT "put(matmul(a, b, 'int32', {bias = 16777217, relu = true}))",
                  "[1, 1] 49793280");
    expect_refused(PRODUCT "matmul(a, b, 'int32', {bias = 1 << 40})", "int32 cannot hold");
}

Test(integers, int64_keeps_its_low_bits_wherever_a_kernel_states_one)
{
#define BIG "local big = (1 << 60) + 1 "
    const char *const expected = "[1] 1152921504606846977";
    expect_result(BIG "put(input('x', 'int64', {1}, {init = big}))", expected);
    expect_result(BIG "put(input('x', 'int64', {1}, {init = {big}}))", expected);
    expect_result(BIG "put(input('x', 'int64', {1}, {init = {uniform = {big, big}}}))", expected);
    expect_result(BIG "put(constant('int64', {1}, function() return big end))", expected);
    expect_result(BIG "put(full({1}, abs(-big), 'int64'))", expected);
    expect_result(BIG "put(full({1}, maximum(big - 1, big), 'int64'))", expected);
    expect_result(BIG "put(full({1}, at(constant('int64', {1}, {big}), 0), 'int64'))", expected);
    expect_result(BIG SECOND "put(where(second, big, full({2}, 5, 'int64')))",
                  "[2] 5 1152921504606846977");
}

Test(integers, made_of_comparisons_and_numbers_are_not_rounded_to_fp32)
{
    expect_result(SECOND "assemble(where(second, 16777217, -1)" INTO("int32"), "[2] -1 16777217");
    expect_result(SECOND "put(cast(where(second, (1 << 60) + 1, 0), 'int64'))",
                  "[2] 0 1152921504606846977");
    expect_result(SECOND "assemble(second * 16777217" INTO("int32"), "[2] 0 16777217");
    expect_result(SECOND "assemble(second * 4097 * 4097" INTO("int32"), "[2] 0 16785409");
    expect_result(SECOND "assemble(second + 16777216" INTO("int32"), "[2] 16777216 16777217");
    expect_result(SECOND "put(cast(sum(second + 8388608), 'int32'))", "[1] 16777217");
    expect_refused(SECOND "assemble(second + (1 << 40)" INTO("int64"), "differ in dtype");
}

Test(integers, a_mask_of_a_large_integer_still_serves_as_a_float)
{
    expect_nodes(SECOND "put((1 - second) * -1000000000)", "read gt cast - * assemble");
    expect_result(SECOND "put(exp(where(second, -123456789, 0)))", "[2] 1 0");
    expect_result(SECOND "put(where(second, 33554434, 0) / 33554434)", "[2] 0 1");
}
