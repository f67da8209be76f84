// How formulas take their operands. tests/frontend/formulas has their values.
#include "tests/frontend/graph/check.h"

Test(formulas, broadcast_and_keep_valid_shapes)
{
    expect_result(
        "local y = hypot(view(count('fp16', {2, 1}) * 3, {5, 1}), count('fp16', {2}) * 4) "
        "assert(y.dtype == 'fp16' and y:dim(0) == 5) put(y)",
        "[2, 2] 0 4 3 5");
    expect_result("put(view(count('fp32', {2}), {4}) ^ 0)", "[2] 1 1");
    expect_result("put(isfinite(view(count('int32', {2}), {4})))", "[2] 1 1");
    expect_nodes("assert(tanh(view(count('fp32', {2}), {4}, {2})).valid[1] == 0)", "");
    expect_refused("atan2(count('fp16', {2}), count('fp16', {3}))", "'x1' (fp16 [2]) with 'x2'");
}

Test(formulas, read_each_operand_once)
{
    expect_nodes("put(count('int16', {2, 2}) ~ count('int16', {2}))",
                 "read read reshape bitwise_or bitwise_and bitwise_not bitwise_and assemble");
}

Test(formulas, refuse_what_they_do_not_take)
{
    expect_refused("sin(count('int32', {2}))", "'sin' takes fp16, bf16 or fp32");
    expect_refused("local _ = count('fp32', {2}) & 1", "cast(x, \"int32\")");
    expect_refused("fmod(count('fp32', {2}), count('fp16', {2}))", "differ in dtype");
    expect_refused("local _ = count('int32', {2}) ^ 0.5", "int32 cannot hold 0.5");
    expect_refused("isnan(1)", "needs a tensor");
    expect_refused("round(count('int32', {2}), {decimals = -10})", "from -9 to 38");
    expect_refused("count('fp32', {2}):tanh()", "write tanh(x, ...)");
}

Test(formulas, round_to_decimals)
{
    expect_result("put(round(count('fp32', {4}) * 0.125, {decimals = 2}))", "[4] 0 0.12 0.25 0.38");
    expect_result("put(round(count('fp16', {4}) * 50, {decimals = -2}))", "[4] 0 0 100 200");
}

Test(formulas, multiply_add_rounds_fp16_once)
{
    expect_result("local x = full({1}, 45.5, 'fp16') put(multiply_add(x, x, -2070))", "[1] 0.25");
}

#define CONDITIONS "local x = count('fp32', {4}) local a, b = gt(x, 1), eq(x % 2, 1) "

Test(conditions, combine_by_operators_and_stay_flags)
{
    expect_result(CONDITIONS "put(x * (a & b) + 10 * (a | b) + 100 * (a ~ b) + 1000 * ~a)",
                  "[4] 1000 1110 110 13");
    expect_result(CONDITIONS "put((1 - a) & count('int16', {4}))", "[4] 0 1 0 0");
    expect_result(CONDITIONS "put(sum(~a | b))", "[1] 3");
    expect_result(CONDITIONS "local y = cast(a, 'bool') & ~cast(b, 'bool') "
                             "assert(y.dtype == 'bool') put(y)",
                  "[4] 0 0 1 0");
    expect_result(CONDITIONS "put(logical_and(x, count('int64', {4}))) put(logical_and(a, x))",
                  "[4] 0 0 1 1");
}

// a is 0 0 1 1. As a plain int8, its other bits would be -1 and -2.
Test(conditions, stay_flags_when_they_are_moved)
{
    static const char *const moves[][2] = {
        {"view(a, {2}, {1})", "[2] 1 0"},
        {"transpose(reshape(a, {2, 2}))", "[2, 2] 1 0 1 0"},
        {"permute(expand(copy(a), {1, 4}), {1, 0})", "[4, 1] 1 1 0 0"},
        {"cat({a, ~a})", "[8] 1 1 0 0 0 0 1 1"},
        {"pad(a, {5})", "[5] 1 1 0 0 1"},
        {"fill_padding(view(a, {2}, {3}), 1)", "[2] 0 0"},
        {"gather(index_select(a, 0, 3 - arange(4)), 0, arange(3))", "[3] 0 0 1"},
        {"where(a, ~a, 1.0)", "[4] 0 0 1 1"},
        {"pad(a, {5}, 2)", "[5] -1 -1 -2 -2 -3"},
        {"cat({a, count('int8', {1})})", "[5] -1 -1 -2 -2 -1"},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        expect_result(short_printf("%s put(~%s)", CONDITIONS, moves[i][0]).text, moves[i][1]);
    expect_result(CONDITIONS "put(reshape(x, {2, 2}) * reshape(a, {2, 2}))", "[2, 2] 0 0 2 3");
}

// Only an int8 can be joined to one.
Test(conditions, that_were_moved_serve_as_int8_too)
{
    static const char *const uses[][2] = {
        {"where(gt(x, 2), -1, m)", "[5] 0 0 1 -1 0"},
        {"where(a, m, a) | 2", "[5] 2 2 3 3 0"},
        {"(m & m) | 2", "[5] 2 2 3 3 0"},
        {"m ^ 2", "[5] 0 0 1 1 0"},
        {"pow(3, m)", "[5] 1 1 3 3 0"},
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        expect_result(short_printf("%slocal m = copy(a) put(cat {%s, count('int8', {1})})",
                                   CONDITIONS, uses[i][0])
                          .text,
                      uses[i][1]);
    expect_result(CONDITIONS "put(where(gt(x, 2), 300, copy(a)))", "[4] 0 0 1 300");
}

Test(conditions, of_dtype_bool_count_as_flags)
{
    expect_result(CONDITIONS "put(x * cast(a, 'bool'))", "[4] 0 0 2 3");
    expect_result(CONDITIONS "put(sum(cast(x, 'bool')))", "[1] 3");
    expect_nodes("assemble(gt(count('fp32', {2}), 0), {0}, output('y', 'bool', {2}))",
                 "read gt bitcast assemble");
}

Test(conditions, and_numbers_do_not_wrap_into_a_narrow_dtype)
{
    expect_result(CONDITIONS "put(where(a, 300, 0) + count('int16', {4}))", "[4] 0 1 302 303");
    expect_refused(CONDITIONS "assemble(where(a, 300, 0), {0}, output('y', 'uint8', {4}))",
                   "from 0 to 300 meets uint8");
}

Test(int16, is_widened_where_the_chip_lacks_the_instruction)
{
    expect_result("put(sum(count('int16', {3}) + 20000))", "[1] -5533");
    expect_result("put(amin(count('int16', {3}) - 32767))", "[1] -32767");
    expect_nodes("put(amax(count('int16', {3})))", "read cast amax cast assemble");
}

Test(numbers, alone_give_numbers)
{
    expect_body_ok(
        "assert(sin(0) == 0 and log2(8) == 3 and hypot(3, 4) == 5 and pow(2, -1) == 0.5) "
        "assert(math.type(floor(2.5)) == 'integer' and ceil(-2.5) == -2) "
        "assert(trunc(math.maxinteger) == math.maxinteger and floor(1e300) == 1e300) "
        "assert(round(2.5) == 2 and round(1250, {decimals = -2}) == 1200) "
        "assert(round(0.375, {decimals = 2}) == 0.38 and sign(-3) == -1) "
        "for _, x in ipairs {maximum(1, 0 / 0), minimum(1, 0 / 0)} do assert(x ~= x) end "
        "assert(ceil_div(7, 2) == 4 and ceil_div(-7, 2) == -3 and gcd(-12, 18) == 6)");
}

Test(numbers, large_integers_keep_their_low_bits)
{
    expect_body_ok("local big = 1152921504606846977 "
                   "assert(pow(3, 39) == 4052555153018976267 and pow(2, 70) == 2^70) "
                   "assert(fmod(big, 10) == 7 and fmod(-big, 10) == -7 and fmod(big, -1) == 0) "
                   "assert(copysign(big, -1) == -big and copysign(-big, 0) == big) "
                   "assert(round(big, {decimals = -1}) == big + 3 and round(big) == big) "
                   "assert(round(-big + 2, {decimals = -1}) == -big - 3) "
                   "assert(round(big - 12, {decimals = -1}) == big - 17)");
}
