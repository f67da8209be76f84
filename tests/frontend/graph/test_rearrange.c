#include "tests/frontend/graph/check.h"

Test(bitcast, scales_the_last_extent_in_little_endian_order)
{
    expect_result("put(bitcast(count('uint8', {2, 4}), 'int16'))", "[2, 2] 256 770 1284 1798");
    expect_result("put(bitcast(full({1}, -2, 'fp32'), 'uint8'))", "[4] 0 0 0 192");
    expect_result("put(bitcast(count('int32', {2}) + 0x3F800000 * count('int32', {2}), 'bf16'))",
                  "[4] 0 0 9.18355e-41 1");
    expect_result("put(bitcast(full({1}, 1, 'bf16'), 'uint16'))", "[1] 16256");
    expect_result("put(bitcast(bitcast(count('int8', {3}), 'bool'), 'int8'))", "[3] 0 1 1");
}

Test(bitcast, keeps_the_elements_whose_bytes_are_all_valid)
{
    expect_result("local y = bitcast(view(count('int8', {2, 6}), {2, 8}, {0, 1}), 'int16') "
                  "assert(y:dim(1) == 4) put(y)",
                  "[2, 2] 513 1027 2055 2569");
    expect_nodes("assert(bitcast(view(count('int8', {3}), {4}), 'fp32').valid[1] == 0)", "read");
    expect_refused("bitcast(count('int8', {2, 6}), 'fp32')", "view a multiple of 4 columns");
}

Test(permute, takes_each_axis_from_where_the_list_says)
{
    expect_result("put(permute(count('int64', {2, 3, 2}), {1, -1, 0}))",
                  "[3, 2, 2] 0 6 1 7 2 8 3 9 4 10 5 11");
    expect_result("put(permute(view(count('fp16', {1, 2, 1, 3}), {2, 2, 1, 4}), {3, 0, 1, 2}))",
                  "[3, 1, 2, 1] 0 3 1 4 2 5");
    expect_nodes("put(permute(count('fp32', {2, 3}), {0, 1}))", "read assemble");
    expect_refused("permute(count('fp32', {2, 3}), {1, 1})", "must name each axis");
    expect_refused("permute(count('fp32', {2, 3}), {0})", "must name each axis");
    expect_refused("permute(count('fp32', {2, 3}), {0, 2})", "has no axis 2");
}

Test(pad, follows_the_valid_elements)
{
    expect_result("put(pad(count('uint8', {2, 2}), {3, 3}, 9))", "[3, 3] 0 1 9 2 3 9 9 9 9");
    expect_result("local y = pad(view(count('fp32', {2}), {4}), {5}, -math.huge) "
                  "assert(y:dim(0) == 5) put(y)",
                  "[3] 0 1 -inf");
    expect_result("put(pad(view(count('fp32', {2, 2}), {2, 2}, {2, 0}), {3, 2}))", "[1, 2] 0 0");
    expect_refused("pad(count('fp32', {4}), {3})", "none shorter");
    expect_refused("pad(count('int8', {4}), {5}, 0.5)", "pad: int8 cannot hold 0.5");
}

Test(triangles, lie_on_either_side_of_a_diagonal)
{
    expect_result("put(triu(count('int8', {2, 3})))", "[2, 3] 0 1 2 0 4 5");
    expect_result("put(triu(count('fp32', {2, 2, 2}), 1))", "[2, 2, 2] 0 1 0 0 0 5 0 0");
    expect_result("put(tril(count('int16', {3, 2}), -1))", "[3, 2] 0 0 2 0 4 5");
    expect_result("put(tril(full({1, 2}, 0 / 0), -1 << 62))", "[1, 2] 0 0");
    expect_result("put(tril(view(count('fp16', {2, 2}), {4, 4}), 1 << 62))", "[2, 2] 0 1 2 3");
    expect_refused("triu(count('fp32', {4}))", "two axes or more");
}

Test(arange, takes_a_start_and_a_step)
{
    expect_result("put(arange(3, {start = 5, step = -4}))", "[3] 5 1 -3");
    expect_result("put(arange(3, 'fp16', {step = -0.25}))", "[3] 0 -0.25 -0.5");
    expect_result("put(arange(2, 'uint8', {start = 254}))", "[2] 254 255");
    expect_refused("arange(3, 'uint8', {start = 254})", "from 254 to 256");
    expect_refused("arange(3, {step = 0.5})", "for fractions, ask for fp32");
}
