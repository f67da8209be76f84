// What sorts, scans and their kin mean. Ties, zeros and NaNs go where PyTorch's stable sort and its
// argmax put them.
#include "tests/frontend/graph/check.h"

#define ROW(dtype, count, ...) "local x = constant('" dtype "', {" #count "}, {" #__VA_ARGS__ "}) "
#define TIES ROW("fp16", 6, 2, 5, 2, 7, 5, 2)
#define ODD                                                   \
    "local x = constant('fp32', {6}, {0, 0, 1, -1, 0, 3}) / " \
    "constant('fp32', {6}, {-1, 0, 0, 0, 1, 1}) "

Test(rows, the_lower_index_wins_a_tie_in_both_directions)
{
    expect_result(TIES "put((topk(x, 4)))", "[4] 7 5 5 2");
    expect_result(TIES "put(select(2, topk(x, 4)))", "[4] 3 1 4 0");
    expect_result(TIES "put(select(2, topk(x, 4, {largest = false})))", "[4] 0 2 5 1");
    expect_result(TIES "put((sort(x)))", "[6] 2 2 2 5 5 7");
    expect_result(TIES "put(argsort(x))", "[6] 0 2 5 1 4 3");
    expect_result(TIES "put(argsort(x, {descending = true}))", "[6] 3 1 4 0 2 5");
    expect_result(TIES "put(argmin(x))", "[1] 0");
    expect_result(TIES "put(argmax(minimum(x, 5)))", "[1] 1");
}

// x is -0, NaN, inf, -inf, 0 and 3.
Test(rows, zeros_are_equal_and_a_nan_is_above_all)
{
    expect_result(ODD "put(argsort(x))", "[6] 3 0 4 5 2 1");
    expect_result(ODD "put(argsort(x, {descending = true}))", "[6] 1 2 5 0 4 3");
    expect_result(ODD "put(argmax(x))", "[1] 1");
    expect_result(ODD "put(argmin(x))", "[1] 1");
}

// In fp32, the first and the third would tie. 65536 and 65535 differ in opposite ways in their
// halves.
#define WIDE                                                                                    \
    "local x = constant('int32', {8}, {16777217, -1, 16777216, 65536, -2147483648, 65535, -1, " \
    "2147483647}) "

Test(rows, int32_is_sorted_by_all_its_bits)
{
    expect_result(WIDE "put(argsort(x))", "[8] 4 1 6 5 3 2 0 7");
    expect_result(WIDE "put(argsort(x, {descending = true}))", "[8] 7 0 2 3 5 1 6 4");
    expect_result(WIDE "put(view(topk(x, 4, {largest = false}), {3}, {1}))", "[3] -1 -1 65535");
    expect_result(WIDE "put(argsort(reshape(x, {4, 2}), {axis = 0}))", "[4, 2] 2 0 3 2 1 1 0 3");
    expect_result(WIDE "put(view(select(2, topk(view(x, {8}, {0}, {3}), 5)), {3}))", "[3] 0 2 1");
}

Test(rows, only_valid_elements_take_part)
{
    expect_result(TIES "local v, i = topk(view(x, {6}, {0}, {3}), 5) "
                       "assert(v.shape[1] == 5 and v.valid[1] == 3) put(view(i, {3}))",
                  "[3] 1 0 2");
    expect_result(TIES "put(prod(view(x, {6}, {0}, {0})))", "[1] 1");
    expect_result(TIES "put(argmax(view(x, {6}, {0}, {0})))", "[1] 0");
    expect_body_ok(TIES "assert(compact(view(x, {6}, {0}, {1}), 1, 2).valid[1] == 0)");
}

Test(rows, any_axis_will_do)
{
#define MATRIX "local x = constant('fp32', {2, 3}, {4, 1, 6, 2, 5, 6}) "
    expect_result(MATRIX "put(argsort(x, {axis = 0}))", "[2, 3] 1 0 0 0 1 1");
    expect_result(MATRIX "put(argmax(x, 0))", "[1, 3] 0 1 0");
    expect_result(MATRIX "put(cumsum(x))", "[2, 3] 4 5 11 2 7 13");
    expect_result(MATRIX "put(cumprod(x, 0))", "[2, 3] 4 1 6 8 5 36");
    expect_result(MATRIX "put(prod(x))", "[2, 1] 24 60");
}

// In fp32, 2^24 + 1 is 2^24. Passes at doubling distances add the two ones to each other first.
Test(rows, scans_keep_their_stated_order)
{
    expect_result(ROW("fp32", 3, 16777216, 1, 1) "put(cumsum(x) - 16777216)", "[3] 0 0 2");
    expect_result(ROW("fp32", 3, 16777216, 1, 1) "put(cumsum(reshape(x, {3, 1}), 0) - 16777216)",
                  "[3, 1] 0 0 0");
    expect_result("put(view(cumsum(full({3000}, 1, 'int32')), {3}, {2047}))", "[3] 2048 2049 2050");
    expect_result(ROW("int16", 2, 300, 300) "put(prod(x))", "[1] 24464");
}

Test(rows, running_sums_count_comparisons)
{
    expect_result(TIES "put(cumsum(gt(x, 2)))", "[6] 0 1 1 2 3 3");
}

Test(rows, compaction_keeps_a_pattern)
{
    expect_result("put(compact(count('int32', {7}), 0, 2))", "[4] 0 2 4 6");
    expect_result("put(compact(count('fp16', {2, 8}), 3, 4))", "[2, 2] 3 7 11 15");
}

Test(rows, bad_arguments_are_refused)
{
    expect_refused(TIES "topk(x, 7)", "k is 7, and must be from 1 to 6");
    expect_refused(TIES "topk(x, 0)", "k is 0");
    expect_refused(TIES "sort(x, {axis = 1})", "axis");
    expect_refused("sort(count('int64', {4}))", "cast");
    expect_refused(TIES "compact(x, 2, 2)", "here they are 2 and 2");
    expect_refused(TIES "compact(x, 0, 3)", "must be 2 or 4");
    expect_refused("argmax(full({1 << 31}, 0))", "the limit is 1073741824");
}
