// How row ops are fused, tiled and cut. `compiled` holds each kernel to the evaluator.
#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(row_ops, .init = scratch_enter, .fini = scratch_leave);

// Its input has few distinct values, so that the order of ties shows.
static const Run *applied(const char *shape, const char *results, const char *settings)
{
    char *body = mem_printf(
        "local x = round(input('x', 'fp32', {%s}, {init = {uniform = {-40, 40}}})) "
        "for i, y in ipairs { %s } do "
        "  assemble(y, {0, 0}, output('y' .. i, y.dtype, y.shape, {rtol = 0, atol = 0})) end",
        shape, results);
    const Run *run = compiled(body, settings);
    free(body);
    return run;
}

Test(row_ops, neighbours_fuse_with_them_under_any_tile)
{
    static const char *const tiles[] = {"vec_tile=auto", "vec_tile=8x256", "vec_tile=8x64"};
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        const Run *run = applied("16, 256", "topk(x * 3 - amax(x), 5) * 2", tiles[i]);
        cr_expect_eq(count_moves(run, SPACE_UB, SPACE_GM), tasks_on(run, CORE_VECTOR), "%s",
                     tiles[i]);
    }
}

Test(row_ops, values_and_indices_share_one_sort)
{
    cr_assert_eq(count_ops(applied("1, 500", "sort(x)", ""), OP_VSORT32), 1);
    cr_assert_eq(count_ops(applied("1, 500", "argsort(x)", ""), OP_VCOMPACT), 1);
}

Test(row_ops, a_stated_tile_gives_up_rows_to_hold_them_whole)
{
    cr_assert_eq(count_ops(applied("4, 8000", "argsort(x)", "vec_tile=4x512"), OP_VSORT32), 4);
}

Test(row_ops, costly_rows_reach_every_core_however_short)
{
    cr_assert_eq(tasks_on(applied("48, 256", "cumsum(x)", "sched=static"), CORE_VECTOR), 48);
}

// The line has room for 8 parts of 16,384, and one more task joins them.
Test(row_ops, a_long_reduction_spreads_over_the_cores_unless_its_tile_is_stated)
{
    cr_assert_geq(tasks_on(applied("1, 131072", "sum(x)", "sched=static"), CORE_VECTOR), 8);
    cr_assert_eq(tasks_on(applied("1, 131072", "sum(x)", "vec_tile=1x4096"), CORE_VECTOR), 1);
    applied("9001, 9", "sum(x, 0), amax(x - 41, 0), amin(cast(x, 'int16') + 41, 0)", "");
}

// The columns have room for 8 parts of 4,096 elements, and one more task joins them.
Test(row_ops, an_argmax_down_a_narrow_matrix_spreads_over_the_cores_unless_its_tile_is_stated)
{
    cr_assert_geq(tasks_on(applied("8192, 4", "argmax(x, 0)", "sched=static"), CORE_VECTOR), 8);
    cr_assert_eq(tasks_on(applied("8192, 4", "argmax(x, 0)", "vec_tile=512x4"), CORE_VECTOR), 1);
    // The last part is padded. Its padding must lose to NaNs, and to a first row that is as bad.
    applied("6001, 3",
            "argmin(x / x * x, 0), argmax(x * 0 - 1 / 0, 0), argmin(cast(x, 'int16'), 0), "
            "argmax(cast(x, 'bf16'), 0), "
            "reshape(argmax(reshape(cat({x, -x}, 0), {2, -1, 3}), 1), {2, 3})",
            "");
}

Test(row_ops, the_best_2048_of_65536_spread_over_the_cores)
{
    const Run *run = applied("1, 65536", "topk(x, 2048)", "sched=static");
    cr_assert_geq(tasks_on(run, CORE_VECTOR), 32);
    cr_assert_lt(cycles_of(run), 300 * 1850); // The clock runs at 1,850 MHz.
}

Test(row_ops, rows_longer_than_ub_give_the_same_bits)
{
    applied("2, 30011", "topk(x, 3000, {largest = false})", "");
    applied("1, 30011", "topk(x, 5000)", "");
    applied("2, 30011", "argmax(x), argmin(x), cumsum(x / 7), prod(x / 4000 + 1), compact(x, 1, 4)",
            "");
    applied("1, 30011", "argmax(cast(x, 'int32')), argmin(cast(x, 'int16'))", "");
    applied("5000, 3", "argmax(x, 0), cumsum(x / 7, 0), prod(x / 4000 + 1, 0)", "");
}

Test(row_ops, a_nan_that_meets_no_other_element_keeps_its_bits)
{
    static const char *const shapes[] = {"1, 1", "3, 3", "70, 1", "1, 1100"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        char *body = mem_printf(
            "for dtype, bits in pairs { fp32 = 'int32', fp16 = 'int16', bf16 = 'int16' } do "
            "  local x = bitcast(input(dtype, bits, {%s}, {init = -5}), dtype) "
            "  for i, op in ipairs { cumsum, cumprod, prod, sum, amax } do for axis = 0, 1 do "
            "    local y = bitcast(op(x, axis), bits) "
            "    assemble(y, {0, 0}, output(dtype .. i .. axis, bits, y.shape)) "
            "end end end",
            shapes[i]);
        compiled(body, "");
        free(body);
    }
}

// With so small a UB, the parts and the columns are sorted by columns too.
Test(row_ops, a_column_sort_nests)
{
    applied("2, 9001", "sort(x, {descending = true})", "buffers.ub_kib=8");
    applied("1, 9001", "argsort(x / x * x)", "buffers.ub_kib=8");
}

Test(row_ops, a_long_sort_takes_work_in_proportion)
{
    const Run *shorter = applied("1, 20000", "argsort(x)", "buffers.ub_kib=16");
    const Run *longer = applied("1, 40000", "argsort(x)", "buffers.ub_kib=16");
    cr_assert_lt(count_ops(longer, OP_VSORT32), 3 * count_ops(shorter, OP_VSORT32));
}

// Six parts of 16,384 elements get a core each, with all the columns. Only their sums are handed
// on.
Test(row_ops, a_cast_is_computed_where_a_part_of_its_columns_is_summed)
{
    const Run *run =
        compiled("local x = input('x', 'fp16', {4096, 24})\n"
                 "assemble(sum(cast(x, 'fp32'), 0), {0, 0}, output('y', 'fp32', {1, 24}))",
                 "sched=static buffers.ub_kib=64");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 6 + 1);
    cr_assert_eq(run_result(run)->workspace_bytes, round_up(6 * 24 * 4, 512));
}

// The part before the read-back is compiled alone, and there the sum is the only use of `wide`.
Test(row_ops, a_column_sum_that_is_read_back_has_the_same_bits_whatever_follows)
{
    compiled("local wide = exp(cast(input('x', 'fp16', {2049, 24}), 'fp32'))\n"
             "local bits, total = tensor('int32', {1, 24}), 0\n"
             "assemble(bitcast(sum(view(wide, {2048, 24}), 0), 'int32'), {0, 0}, bits)\n"
             "for col = 0, 23 do total = total + at(bits, 0, col) % 7 end\n"
             "assemble(wide + total, {0, 0}, output('y', 'fp32', wide.shape))",
             "sched=static");
}
