// The rules of the ops that are driven by indices, and what the evaluator makes of them. The
// expected values are worked out by hand from PyTorch's definitions.
#include "tests/frontend/graph/check.h"

#define INDEX(shape, values) "input('i', 'int32', " shape ", {init = " values "})"

Test(index_select, takes_slices_along_any_axis)
{
    expect_result("put(index_select(count('fp32', {3, 2}), 0, " INDEX("{3}", "{2, 0, 2}") "))",
                  "[3, 2] 4 5 0 1 4 5");
    expect_result("put(index_select(count('int8', {2, 3}), -1, " INDEX("{2}", "{2, 1}") "))",
                  "[2, 2] 2 1 5 4");
    expect_result("put(index_select(count('fp16', {2, 3}), 1, " INDEX("{2, 1}", "{2, 0}") "))",
                  "[2, 2, 1] 2 0 5 3");
}

Test(index_select, takes_only_the_valid_indices)
{
    expect_result("local i = view(" INDEX(
                      "{3}", "{1, 0, 99}") ", {4}, {0}, {2})"
                                           "local y = index_select(count('fp32', {2, 2}), 0, i)"
                                           "assert(y:dim(0) == 4) put(y)",
                  "[2, 2] 2 3 0 1");
}

// Index 3 is row 1 of block 0, and index 0 is row 0 of block 2. Blocks count from the view's row 1.
Test(index_select, reaches_past_a_view_through_a_block_table)
{
    expect_result(
        "local origin = view(count('fp32', {8, 3}), {1, 2}, {1, 1})"
        "local t = input('t', 'int64', {1, 2}, {init = {2, 0}})"
        "put(index_select(origin, 0, " INDEX("{2}", "{3, 0}") ","
                                                              "{block_table = t, block_size = 2}))",
        "[2, 2] 7 8 16 17");
}

Test(index_select, refuses_what_cannot_be_an_index)
{
    expect_refused("index_select(count('fp32', {3}), 0, count('fp32', {2}))",
                   "the index must be int16, int32 or int64");
    expect_refused("index_select(count('fp32', {3}), 0, count('int32', {2}), {block_size = 2})",
                   "give block_table and block_size together");
    expect_refused("index_select(count('fp32', {3}), 0, count('int32', {2}),"
                   "{block_table = count('int32', {2, 2}), block_size = 1})",
                   "must be one row");
    expect_refused("index_select(view(count('fp32', {3}), {3}, {0}, {0}), 0, count('int32', {2}))",
                   "has nothing valid for the indices to choose");
}

Test(gather, takes_one_element_for_each_index)
{
    expect_result("put(gather(count('fp32', {2, 3}), 1, " INDEX("{2, 2}", "{2, 2, 0, 1}") "))",
                  "[2, 2] 2 2 3 4");
    expect_result("put(gather(count('fp32', {2, 3}), 0, " INDEX("{1, 2}", "{1, 0}") "))",
                  "[1, 2] 3 1");
    expect_refused("gather(count('fp32', {2, 3}), 1, count('int32', {3, 1}))",
                   "is longer than 'x1' (fp32 [2, 3]) on axis 0");
    expect_refused("gather(count('fp32', {2, 3}), 1, count('int32', {2}))", "as many axes");
}

#define SCATTERED(source, options)                                                               \
    "put(scatter_elements(count('int32', {2, 3}), 1, " INDEX("{1, 3}", "{2, 0, 2}") ", " source  \
                                                                                    ", " options \
                                                                                    "))"

Test(scatter_elements, applies_repeats_in_order_and_leaves_other_rows)
{
    expect_result(SCATTERED("count('int32', {1, 3}) + 7", "{}"), "[2, 3] 8 1 9 3 4 5");
    expect_result(SCATTERED("count('int32', {1, 3}) + 7", "{reduce = 'add'}"),
                  "[2, 3] 8 1 18 3 4 5");
    expect_result(SCATTERED("3", "{reduce = 'multiply'}"), "[2, 3] 0 1 18 3 4 5");
    expect_refused(SCATTERED("count('int32', {1, 2})", "{}"), "is longer than");
    expect_refused(SCATTERED("count('fp32', {1, 3})", "{}"), "differ in dtype");
}

Test(scatter_elements, refuses_too_many_indices_into_too_long_an_axis)
{
    expect_refused("scatter_elements(full({200000, 2}, 0), 0, full({200000, 2}, 0, 'int32'), 1)",
                   "pass the limit of 2^34");
}

// fp16 cannot hold 2049, so each 1 that is added to 2048 is lost.
Test(scatter_elements, rounds_each_step)
{
    expect_result("put(scatter_elements(full({1}, 2048, 'fp16'), 0, full({4}, 0, 'int32'), 1,"
                  "{reduce = 'add'}))",
                  "[1] 2048");
}

Test(one_hot, adds_an_axis)
{
    expect_result("put(one_hot(" INDEX("{2}", "{2, 0}") ", 3))", "[2, 3] 0 0 1 1 0 0");
    expect_refused("one_hot(count('int32', {2}), 0)", "classes must be 1 or more");
}

#define CACHE "local cache = inout('cache', 'fp32', {3, 2}, {init = 10}) "

Test(scatter, lets_the_last_repeat_win_where_slots_are_not_traced)
{
    expect_result(CACHE "scatter(cache, " INDEX("{3}", "{2, 0, 2}") " + 0, count('fp32', {3, 2}))",
                  "[3, 2] 2 3 10 10 4 5");
    expect_result(
        CACHE "scatter(cache, " INDEX("{3}", "{1, -1, 1}") ", count('fp32', {3, 2}),"
                                                           "{add = true, skip_negative = true})",
        "[3, 2] 10 10 14 16 10 10");
}

Test(scatter, counts_only_the_valid_part_of_a_row)
{
#define HALF_ROWS                                                                          \
    "local cache, slots = inout('c', 'fp32', {2, 2, 1}, {init = 9}), count('int32', {2}) " \
    "local rows = view(count('fp32', {2, 1, 1}), {2, 2, 1}) "
    expect_result(HALF_ROWS "scatter(cache, slots, rows)", "[2, 2, 1] 0 1 9 9");
    cr_expect(warns(HALF_ROWS "scatter(cache, slots, rows)", "only 1 of the 2 elements"));
    expect_result(HALF_ROWS "scatter(cache, slots, fill_padding(rows, 7))", "[2, 2, 1] 0 7 1 7");
    expect_result(HALF_ROWS "scatter(cache, slots, view(rows, rows.valid))", "[2, 2, 1] 0 1 9 9");
}

Test(scatter, traces_slots_only_without_options)
{
    expect_nodes(CACHE "scatter(cache, count('int32', {2}), count('fp32', {2, 2}))",
                 "read read scatter");
    expect_nodes(CACHE "scatter(cache, count('int32', {2}), count('fp32', {2, 2}), {add = true})",
                 "read read indexed_store");
}

Test(index_add, scales_and_adds_along_any_axis)
{
    expect_result(CACHE "index_add(cache, 1, " INDEX("{2}", "{1, 1}") ", count('fp32', {3, 2}),"
                                                                      "{alpha = 2})",
                  "[3, 2] 10 12 10 20 10 28");
    expect_refused(CACHE "index_add(cache, 0, count('int32', {2}), count('fp32', {2, 3}))",
                   "makes [2, 2]");
    expect_refused("index_add(output('y', 'int64', {2}), 0, count('int32', {2}),"
                   "count('int64', {2}))",
                   "no atomic add for int64");
    expect_refused("index_add(output('y', 'fp16', {16, 16}, {layout = 'nz'}), 1,"
                   "count('int32', {2}), count('fp16', {16, 2}))",
                   "rows of 16 elements or whole blocks");
}

Test(index_put, joins_the_indices_of_leading_axes)
{
    expect_result(CACHE "index_put(cache, {" INDEX("{2}", "{2, 0}") ", count('int64', {2})},"
                                                                    "count('fp32', {2}))",
                  "[3, 2] 10 1 10 10 0 10");
    expect_result(CACHE "index_put(cache, {" INDEX("{2}", "{1, 1}") "}, 3, {add = true})",
                  "[3, 2] 10 10 16 16 10 10");
    expect_refused(CACHE "index_put(cache, {count('int32', {2}), count('int32', {3})}, 1)",
                   "one axis and one length");
    expect_refused(CACHE "index_put(cache, {count('int32', {2})}, count('fp32', {2, 3}))",
                   "take [2, 2]");
}
